// The verdict, the keyboard and the address bar.

const VERDICT_TONES = { ok: "good", violation: "bad", unknown: "open", unusable: "bad" };
const HINTS = [
  [["←", "→"], "event"],
  [["Home", "End"], "first, last"],
  [["n", "p"], "finding"],
  [["r"], "what revoked it"],
  [["j", "k"], "scenario"],
  [["h", "l"], "subject"],
  [["/"], "filter"],
];

function headerView({ name, verdict, headline, about, cases }) {
  const byStatus = groupBy(cases, (item) => item.status);
  const tally = Object.keys(STATUSES)
    .filter((status) => byStatus.has(status))
    .map((status) => statusPill(status, `${number(byStatus.get(status).length)} ${status}`));
  return el(
    "header.top",
    el(`span.verdict.${VERDICT_TONES[verdict]}`, verdict),
    el(
      "div.headline",
      el("h1", headline),
      el("p.quiet", "Latchwork report on ", el("span.code", name)),
    ),
    el("div.tally", tally),
    about.length &&
      el("details.about", el("summary", "About this run"), el("div.card", fieldsView(about))),
  );
}

function problemsView({ problems, distrusted }) {
  const entry = ({ kind, text }) => el("p", el("b.kind", kind), " ", prose(text));
  return el(
    "section.problems.bad",
    { role: "alert" },
    distrusted && el("p", el("b", "Nothing below can be believed while these problems stand.")),
    paged(problems, entry, 3),
  );
}

function hintsView() {
  return el(
    "footer",
    HINTS.map(([keys, meaning]) =>
      el(
        "span",
        keys.map((key) => el("kbd", key)),
        meaning,
      ),
    ),
  );
}

function listenToKeys(matrix, viewer, open) {
  const move = (down, right) => open(matrix.neighbour(viewer.item, down, right));
  const actions = new Map(
    Object.entries({
      ArrowLeft: () => viewer.step(viewer.n - 1),
      ArrowRight: () => viewer.step(viewer.n + 1),
      Home: () => viewer.step(1),
      End: () => viewer.step(Infinity),
      n: () => viewer.nextFinding(1),
      p: () => viewer.nextFinding(-1),
      r: () => viewer.followRevocation(),
      j: () => move(1, 0),
      k: () => move(-1, 0),
      h: () => move(0, -1),
      l: () => move(0, 1),
      "/": () => matrix.search.select(),
    }),
  );
  addEventListener("keydown", (event) => {
    const { key, target, altKey, ctrlKey, metaKey } = event;
    if (target.matches("select, [type=search], [type=number]")) {
      if (key === "Escape" || (key === "Enter" && target.matches("input"))) target.blur();
    } else if (actions.has(key) && !altKey && !ctrlKey && !metaKey) {
      event.preventDefault();
      actions.get(key)();
    }
  });
}

function mostPressing(cases) {
  const order = Object.keys(STATUSES);
  return cases.reduce((best, item) =>
    order.indexOf(item.status) < order.indexOf(best.status) ? item : best,
  );
}

function browse(data) {
  let pending;
  // Browsers limit how often the address may change, and a held key would pass that limit.
  const remember = () => {
    clearTimeout(pending);
    const {
      item: { scenario, subject },
      own: { trace },
      n,
    } = viewer;
    const address = `#${new URLSearchParams({ scenario, subject, trace, event: n })}`;
    pending = setTimeout(() => history.replaceState(null, "", address), 300);
  };
  const open = (item, trace, n) => {
    if (!item) return;
    matrix.mark(item);
    viewer.open(item, trace, n);
  };
  const openAddress = () => {
    const asked = new URLSearchParams(location.hash.slice(1));
    const item = data.cases.find(
      (one) => one.scenario === asked.get("scenario") && one.subject === asked.get("subject"),
    );
    if (item) open(item, parseInt(asked.get("trace")), parseInt(asked.get("event")));
    else open(mostPressing(data.cases));
  };
  const matrix = new Matrix(data, open);
  const viewer = new Viewer(data.cases, remember);
  document.body.append(el("div.browser", matrix.node, viewer.node), hintsView());
  listenToKeys(matrix, viewer, open);
  addEventListener("hashchange", openAddress);
  openAddress();
}

const data = JSON.parse(document.getElementById("data").textContent);
document.body.classList.toggle("distrusted", data.distrusted);
document.body.append(headerView(data));
if (data.problems.length) document.body.append(problemsView(data));
if (data.cases.length) browse(data);
