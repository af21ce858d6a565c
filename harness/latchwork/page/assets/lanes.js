// A trace with one lane for each thread or task. Only the rows in view exist as elements.

const ROW = 46;
const SPARE_ROWS = 8;

function callName({ op, request }) {
  return clip(request === null ? op : `${op} ${request}`);
}

class Lanes {
  /** `findings` are those of this trace. */
  constructor(events, findings, onPick) {
    this.events = events;
    this.onPick = onPick;
    this.columns = columnsOf(events);
    this.findings = groupBy(findings, (finding) => finding.event);
    this.revokers = groupBy(findings, (finding) => finding.revokedBy);
    this.body = el("div.lane-body", { style: { height: `${events.length * ROW}px` } });
    const names = [...this.columns.keys()].map((name) =>
      el("div", { title: clip(name) }, clip(name)),
    );
    this.node = el(
      "div.lanes",
      {
        style: { "--lanes": this.columns.size, "--row": `${ROW}px` },
        onscroll: () => this.paint(),
      },
      el("div.lane-sheet", el("div.lane-names", names), this.body),
    );
  }

  show(n) {
    this.current = n;
    const { node, body } = this;
    const inView = Math.min(n, this.events.length);
    const lowest = (inView + 0.5) * ROW + body.offsetTop - node.clientHeight;
    const highest = (inView - 1.5) * ROW;
    const nearest = Math.min(Math.max(node.scrollTop, lowest), highest);
    // A step scrolls as little as it can. A jump puts the event in the middle.
    node.scrollTop =
      Math.abs(nearest - node.scrollTop) > 2 * ROW ? (lowest + highest) / 2 : nearest;
    const width = body.clientWidth / this.columns.size;
    const left = this.columns.get(this.events[inView - 1].thread) * width;
    node.scrollLeft = Math.min(
      Math.max(node.scrollLeft, left + width + body.offsetLeft - node.clientWidth),
      left,
    );
    this.painted = null;
    this.paint();
  }

  paint() {
    const top = Math.floor(this.node.scrollTop / ROW);
    if (top === this.painted) return;
    this.painted = top;
    const first = Math.max(1, top - SPARE_ROWS);
    const last = Math.min(this.events.length, top + Math.ceil(innerHeight / ROW) + SPARE_ROWS);
    const parts = [];
    const links = new Set();
    for (let n = 1; n <= last; n++) {
      const event = this.events[n - 1];
      if (event.seen >= Math.max(first, n + 1))
        parts.push(this.tail("snapshot", event, n, event.seen));
      if (event.until >= Math.max(first, n + 1))
        parts.push(this.tail("running", event, n, event.until));
      if (n < first) continue;
      parts.push(this.row(event, n));
      for (const found of [this.findings.get(n)?.[0], this.revokers.get(n)?.[0]]) {
        if (found?.revokedBy) links.add(found);
      }
    }
    fill(
      this.body,
      parts,
      [...links].map((finding) => this.arrow(finding)),
    );
  }

  place(selector, event, top, height, ...children) {
    const style = {
      "--lane": this.columns.get(event.thread),
      top: `${top * ROW}px`,
      height: `${height * ROW}px`,
    };
    return el(selector, { style }, children);
  }

  row(event, n) {
    const found = this.findings.get(n)?.[0];
    const role = found ? "bad" : this.revokers.has(n) ? "warn" : "";
    const detail = found
      ? kindName(found.kind)
      : event.outcome || event.args.flatMap(([, lines]) => lines).join(" ");
    const card = el(`div.event.${role}`, el("b", callName(event)), el("small", clip(detail)));
    const node = this.place("div.row", event, n - 1, 1, el("span.n", String(n)), card);
    return Object.assign(node, {
      ariaCurrent: n === this.current ? "step" : null,
      onclick: () => this.onPick(n),
    });
  }

  /** A line down the lane, past the events that began while this one was still open. */
  tail(kind, event, n, until) {
    return this.place(`div.tail.${kind}`, event, n - 0.5, until - n + 0.4);
  }

  /** A bracket from the event that revoked a request to that request's stale write. */
  arrow({ revokedBy, event }) {
    const [upper, lower] = [revokedBy, event].sort((a, b) => a - b);
    const half = (lower - upper) / 2;
    const part = (n, side, top) =>
      this.place(`div.arrow.${side}.${n === event ? "head" : ""}`, this.events[n - 1], top, half);
    const active = this.current === event || this.current === revokedBy;
    return el(
      `div.revocation.${active ? "active" : ""}`,
      part(upper, "upper", upper - 0.5),
      part(lower, "lower", upper - 0.5 + half),
    );
  }
}
