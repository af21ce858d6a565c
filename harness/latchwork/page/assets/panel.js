// One subject's side of a scenario: its status, its lanes, and the event that the reader is at.

class Panel {
  /** `go(item, trace, n)` steps to an event of this case. */
  constructor(item, trace, go) {
    this.item = item;
    this.trace = trace;
    this.events = item.traces[trace];
    this.findings = item.findings.filter((finding) => finding.trace === trace && finding.event);
    this.go = (...place) => go(item, ...place);
    this.inspector = el("div.inspector");
    if (this.events.length)
      this.lanes = new Lanes(this.events, this.findings, (n) => this.go(trace, n));
    this.node = el(
      "section.card.panel",
      this.heading(),
      this.lanes && [this.lanes.node, this.inspector],
    );
  }

  heading() {
    const { subject, status, control, model, search, reason, problems } = this.item;
    const role = [control && "control, faulty on purpose", model ? clip(model) : "no model"];
    return el(
      "header",
      el("h3", el("span.name", clip(subject)), statusPill(status), this.tracePicker()),
      el("p.quiet", role.filter(Boolean).join(" · ")),
      search && el("p.quiet", prose(search)),
      reason && el("p.quiet", "The auditor cannot judge it: ", prose(reason), "."),
      paged(problems, (problem) => el("div.note.bad", prose(problem)), 5),
    );
  }

  tracePicker() {
    const { traces, findings } = this.item;
    const failing = new Set(
      findings.filter((finding) => finding.event).map((finding) => finding.trace),
    );
    const option = (_, index) =>
      el(
        "option",
        { selected: index === this.trace },
        index ? `other trace ${index}` : "main trace",
        failing.has(index) && " (fails)",
      );
    const onchange = ({ target }) => this.go(target.selectedIndex);
    return traces.length > 1 && el("select", { ariaLabel: "Trace", onchange }, traces.map(option));
  }

  show(n) {
    if (!this.lanes) return;
    this.lanes.show(n);
    const event = this.events[n - 1];
    fill(
      this.inspector,
      event
        ? this.details(event, n)
        : el("p.quiet", `This trace ends at event ${number(this.events.length)}.`),
    );
  }

  details(event, n) {
    const revoked = this.lanes.revokers.get(n);
    const call = [...event.args, ...(event.outcome ? [["outcome", [event.outcome]]] : [])];
    const late = event.seen > n && el("span.quiet", `seen once event ${event.seen} had begun`);
    return [
      el(
        "h4",
        `Event ${n}`,
        el("span.code", callName(event)),
        el("span.quiet", `on ${clip(event.thread)}`),
      ),
      call.length && fieldsView(call),
      el("h4", "State after it", late),
      el(
        "div.state",
        event.state ? stateView(event.state) : el("p.quiet", "No snapshot was taken."),
      ),
      this.lanes.findings.get(n)?.map((finding) => findingNote(finding, this.events, this.go)),
      revoked && revokerNote(revoked, this.events, this.go),
    ];
  }
}
