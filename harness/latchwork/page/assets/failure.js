// The harness's account of a failure: source lines in one column for each thread or task.

function sourceLine({ file, line, source }) {
  return [
    source && el("div.code.source", prose(source)),
    file && el("div.file", { title: clip(file) }, prose(line ? `${file}:${line}` : file)),
  ];
}

function stepsView(steps) {
  const columns = columnsOf(steps);
  const render = (step, index) => {
    const style = { "--lane": columns.get(step.thread) };
    const switched = index > 0 && steps[index - 1].thread !== step.thread;
    return [
      switched && el("div.switch", { style }, el("span", `switch to ${clip(step.thread)}`)),
      el(
        `div.step.${step.note ? "warn" : ""}`,
        { style },
        step.note && el("div.reason", prose(step.note), step.file && ", before"),
        sourceLine(step),
        step.action && el("div.action", prose(step.action)),
      ),
    ];
  };
  const names = el(
    "div.lane-names",
    [...columns.keys()].map((name) => el("div", { title: clip(name) }, clip(name))),
  );
  return el(
    "div.steps",
    { style: { "--lanes": columns.size } },
    el("div.step-sheet", names, paged(steps, render, 200)),
  );
}

function whereView(kind, where) {
  const entry = (step) =>
    el(
      "div.where",
      el(
        "div",
        el("b", clip(step.thread)),
        " ",
        prose([step.action, step.note].filter(Boolean).join("; ")),
      ),
      sourceLine(step),
    );
  const title =
    kind === "deadlock" || kind === "livelock" ? "Who waits for what" : "Where it was raised";
  return [el("h4", title), paged(where, entry, 50)];
}

function failureView({ subject, failure: { kind, message, token, steps, where, remarks } }) {
  return el(
    "section.card.failure",
    el(
      "h3",
      `The failure on ${clip(subject)}`,
      el("span.quiet", "the harness's account, which is not audited"),
    ),
    el("div.note.bad", el("b.kind", kind), el("div.code", prose(message))),
    steps.length && stepsView(steps),
    where?.length && whereView(kind, where),
    paged(remarks ?? [], (remark) => el("p", prose(remark)), 20),
    token && [el("h4", "Token for latchwork replay"), el("div.code.token", token)],
  );
}
