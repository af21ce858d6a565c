// The scenario-by-subject matrix.

// The auditor's statuses, the most pressing first.
const STATUSES = {
  forged: ["bad", "It contradicts itself, its replay or its scenario."],
  failed: ["bad", "A real subject fails."],
  regressed: ["bad", "It shows less than in the baseline."],
  uncaught: ["bad", "The control did not get the verdict that the plan expects."],
  undecided: ["open", "The checker reached a limit."],
  known: ["warn", "It fails, as it does in the baseline."],
  caught: ["warn", "The control is faulty on purpose, and the scenario catches it."],
  unaudited: ["open", "There is nothing for the auditor to replay."],
  sound: ["good", "Its traces keep the model."],
};

function toneOf(item) {
  return item.problems.length ? "bad" : STATUSES[item.status][0];
}

function statusPill(status, label = status) {
  const [tone, title] = STATUSES[status];
  return el(`span.pill.${tone}`, { title }, label);
}

class Matrix {
  constructor({ tables, cases }, onSelect) {
    this.cases = cases;
    this.onSelect = onSelect;
    this.cells = new Map();
    this.rows = [];
    const oninput = () => this.filter();
    this.search = el("input", {
      type: "search",
      placeholder: "Filter scenarios",
      ariaLabel: "Filter scenarios",
      oninput,
    });
    this.onlyFindings = el("input", { type: "checkbox", oninput });
    this.tables = tables.map((table) => this.table(table));
    this.nothing = el("p.legend", { hidden: true }, "No scenario matches.");
    this.node = el(
      "nav.matrix",
      { ariaLabel: "Scenarios by subject" },
      el("div.filters", this.search, el("label", this.onlyFindings, "Findings only")),
      el(
        "div.tables",
        this.tables,
        this.nothing,
        cases.some((item) => item.proved) &&
          el("p.legend", "* Proved by the harness's own claim, which traces cannot confirm."),
      ),
    );
  }

  table({ title, subjects, rows }) {
    const heading = (name) => el("th", { scope: "col", title: clip(name) }, clip(name));
    return el(
      "table",
      el("thead", el("tr", [title, ...subjects].map(heading))),
      el(
        "tbody",
        rows.map((row) => this.row(row)),
      ),
    );
  }

  row({ scenario, cells }) {
    const columns = cells.map((cell) => cell.map((index) => this.cases[index]));
    const node = el(
      "tr",
      el("th", { scope: "row" }, prose(scenario)),
      columns.map((items) =>
        el(
          "td",
          items.map((item) => this.cell(item)),
        ),
      ),
    );
    this.rows.push({ node, name: scenario.toLowerCase(), items: columns.flat() });
    return node;
  }

  cell(item) {
    const ariaLabel = `${clip(item.scenario)} on ${clip(item.subject)}: ${item.status}`;
    const onclick = () => this.onSelect(item);
    const label = item.status + (item.proved ? "*" : "");
    const node = el(
      `button.cell.${toneOf(item)}`,
      { ariaLabel, title: STATUSES[item.status][1], onclick, tabIndex: -1 },
      label,
    );
    this.cells.set(item, node);
    return node;
  }

  filter() {
    const wanted = this.search.value.trim().toLowerCase();
    for (const { node, name, items } of this.rows) {
      const found = items.some((item) => item.findings.length || item.problems.length);
      node.hidden = !name.includes(wanted) || (this.onlyFindings.checked && !found);
    }
    for (const table of this.tables) table.hidden = !table.querySelector("tbody tr:not([hidden])");
    this.nothing.hidden = this.tables.some((table) => !table.hidden);
  }

  mark(item) {
    if (this.marked) Object.assign(this.marked, { ariaCurrent: null, tabIndex: -1 });
    const hadFocus = document.activeElement === this.marked;
    this.marked = Object.assign(this.cells.get(item), { ariaCurrent: "true", tabIndex: 0 });
    if (hadFocus) this.marked.focus();
    this.marked.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** The case that is `down` rows and `right` columns away, among the rows in view. */
  neighbour(item, down, right) {
    const rows = this.rows.filter((row) => !row.node.hidden);
    const at = rows.findIndex((row) => row.items.includes(item));
    const items = rows[at < 0 ? 0 : at + down]?.items;
    if (!items) return undefined;
    if (right) return items[items.indexOf(item) + right];
    return items.find((other) => other.subject === item.subject) ?? items[0];
  }
}
