// What the auditor found in a case, and the witnesses. `go(trace, n)` steps to an event.

function kindName(kind) {
  return kind.replaceAll("-", " ");
}

function revokerLink(finding, events, go) {
  const [stale, revoker] = [finding.event, finding.revokedBy].map((n) => events[n - 1]);
  const verb = revoker.request === stale.request ? "spent" : "revoked";
  return link(`${verb} by event ${finding.revokedBy} (${callName(revoker)})`, () =>
    go(finding.trace, finding.revokedBy),
  );
}

/** A finding, as shown at its event. */
function findingNote(finding, events, go) {
  const change = ([name, before, after]) => [
    [`${name} was`, before],
    ["and became", after],
  ];
  const explained = finding.revokedBy && finding.overwritten.length;
  return el(
    "div.note.bad",
    el(
      "div.spread",
      el("b.kind", kindName(finding.kind)),
      finding.revokedBy && revokerLink(finding, events, go),
    ),
    !explained && el("p", prose(finding.message)),
    finding.overwritten.length && fieldsView(finding.overwritten.flatMap(change)),
  );
}

/** The way back, from an event to the stale writes of the request that it ended. */
function revokerNote(findings, events, go) {
  const back = ({ trace, event }) =>
    el(
      "div",
      link(`stale write at event ${event} (${callName(events[event - 1])})`, () =>
        go(trace, event),
      ),
    );
  return el(
    "div.note.warn",
    el("b", "This ends a request that still writes"),
    paged(findings, back, 3),
  );
}

function findingsView(item, go) {
  const firstWitness = item.findings.find((finding) => finding.witness);
  const entry = (finding) => {
    const { kind, trace, event, message, witness } = finding;
    const place = `${trace ? `other trace ${trace}, ` : ""}event ${event}`;
    return el(
      "div.finding",
      el("div", el("span.pill.bad", kindName(kind)), event && link(place, () => go(trace, event))),
      el("p", prose(message)),
      witness &&
        el(
          "details",
          { open: finding === firstWitness },
          el("summary", "Witness"),
          witnessView(witness),
        ),
    );
  };
  const title = `What the audit of ${clip(item.subject)} found`;
  return el(
    "section.card.findings",
    el("h3", title, el("span.count", number(item.findings.length))),
    paged(item.findings, entry, 4),
  );
}

function witnessView({ calls, ticks, note, omitted, states }) {
  const row = ({ place, text, start, end, culprit }) => {
    const bar = el("div.bar", { style: { "grid-column": `${start + 1} / ${end + 2}` } });
    return el(
      `div.call.${culprit ? "culprit" : ""}`,
      el("span.quiet", place),
      el("div.span", { style: { "--ticks": ticks } }, bar),
      el("span.code", prose(text)),
    );
  };
  const possibility = ([state, expected]) =>
    fieldsView([
      ["possible state", [state]],
      ...(expected === state ? [] : [["which gives", [expected]]]),
    ]);
  return el(
    "div.witness",
    el(
      "p.quiet",
      "No order of the calls gives the result in red",
      note ? [": ", prose(note)] : ".",
    ),
    calls.map(row),
    omitted && el("p.quiet", `And ${number(omitted)} older overlapping call(s).`),
    states.map(possibility),
  );
}
