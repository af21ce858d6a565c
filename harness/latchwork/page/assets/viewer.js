// The chosen case beside another subject's, and one cursor that steps through both.

class Viewer {
  constructor(cases, onMove) {
    this.byScenario = groupBy(cases, (item) => item.scenario);
    this.onMove = onMove;
    this.node = el("main");
  }

  /** Opens at the first finding, unless told where. */
  open(item, trace, n) {
    this.item = item;
    this.others = this.byScenario.get(item.scenario).filter((other) => other !== item);
    const shown = [item, this.partner()].filter(Boolean).sort((a, b) => b.control - a.control);
    const firstFailing = (one) => one.findings.find((finding) => finding.event)?.trace ?? 0;
    const traceOf = (one) => (one === item && one.traces[trace] ? trace : firstFailing(one));
    this.panels = shown.map((one) => this.panel(one, traceOf(one)));
    this.render(n);
    this.node.scrollTop = 0;
  }

  /** The subject that the reader chose, or else a control for a real subject and the reverse. */
  partner() {
    if (this.beside === "") return undefined;
    const chosen = this.others.find((other) => other.subject === this.beside);
    return (
      chosen ?? this.others.find((other) => other.control !== this.item.control) ?? this.others[0]
    );
  }

  panel(item, trace) {
    return new Panel(item, trace, (...place) => this.go(...place));
  }

  get own() {
    return this.panels.find((panel) => panel.item === this.item);
  }

  /** The findings in view, the chosen case's first. */
  get findings() {
    return [...new Set([this.own, ...this.panels])].flatMap((panel) => panel.findings);
  }

  render(n) {
    const { item, panels } = this;
    this.length = Math.max(...panels.map((panel) => panel.events.length));
    const go = (...place) => this.go(item, ...place);
    // The account of a failure already holds the message of a finding on the harness's word.
    const audited = item.findings.some((finding) => finding.kind !== "failure" || !item.failure);
    fill(
      this.node,
      el(
        "div.title",
        el("h2", prose(item.scenario)),
        el("span.pill", item.kind),
        this.others.length && this.partnerPicker(),
      ),
      this.length && this.stepper(),
      el(
        "div.panels",
        panels.map((panel) => panel.node),
      ),
      audited && findingsView(item, go),
      item.failure && failureView(item),
    );
    this.step(n || this.findings[0]?.event || 1);
  }

  partnerPicker() {
    const partner = this.partner();
    const onchange = ({ target }) => {
      this.beside = this.others[target.selectedIndex]?.subject ?? "";
      this.open(this.item, this.own.trace, this.n);
    };
    const options = this.others.map((other) =>
      el("option", { selected: other === partner }, clip(other.subject)),
    );
    const nothing = el("option", { selected: !partner }, "nothing");
    return el(
      "label.quiet",
      `${clip(this.item.subject, 30)} beside`,
      el("select", { onchange }, options, nothing),
    );
  }

  stepper() {
    const range = { min: 1, max: this.length };
    const move = ({ target }) => this.step(Math.trunc(target.valueAsNumber) || this.n);
    this.inputs = [
      el("input", {
        type: "range",
        ariaLabel: "Scrub through the events",
        ...range,
        oninput: move,
      }),
      el("input", { type: "number", ariaLabel: "Event", ...range, onchange: move }),
    ];
    const button = (label, ariaLabel, onclick) =>
      el("button.key", { ariaLabel, title: ariaLabel, onclick }, label);
    return el(
      "div.stepper",
      button("←", "Previous event", () => this.step(this.n - 1)),
      button("→", "Next event", () => this.step(this.n + 1)),
      this.inputs,
      el("span.quiet", `of ${number(this.length)}`),
      this.findings.length && button("Next finding", "Next finding", () => this.nextFinding(1)),
    );
  }

  step(n) {
    this.n = Math.max(1, Math.min(n, this.length));
    if (this.length) for (const input of this.inputs) input.value = this.n;
    for (const panel of this.panels) panel.show(this.n);
    this.onMove();
  }

  go(item, trace, n) {
    const at = this.panels.findIndex((panel) => panel.item === item);
    if (this.panels[at].trace === trace) {
      this.step(n);
    } else {
      this.panels[at] = this.panel(item, trace);
      this.render(n ?? this.panels[at].findings[0]?.event ?? 1);
    }
    this.panels[at].lanes?.node.scrollIntoView({ block: "nearest" });
  }

  nextFinding(direction) {
    const events = this.findings
      .map((finding) => finding.event)
      .sort((a, b) => (a - b) * direction);
    this.step(events.find((n) => (n - this.n) * direction > 0) ?? events[0] ?? this.n);
  }

  /** From a stale write to the event that revoked its request, and back. */
  followRevocation() {
    const links = this.findings.filter((finding) => finding.revokedBy);
    const back = [this.followed, ...links].find(
      (found) => links.includes(found) && found.revokedBy === this.n,
    );
    this.followed = links.find((found) => found.event === this.n);
    this.step(this.followed?.revokedBy ?? back?.event ?? this.n);
  }
}
