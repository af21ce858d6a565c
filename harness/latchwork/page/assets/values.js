// States and arguments: a chat snapshot as a conversation, and anything else field by field.

function linesView(lines) {
  if (!lines.length) return el("span.quiet", "removed");
  return paged(lines, (line) => el("div.code", prose(line)), 12);
}

function fieldList(rows, changed = []) {
  const marked = new Set(changed);
  const row = ([name, view]) => {
    const mark = marked.has(name);
    const label = el("dt", clip(name), mark && el("span.mark", "changed"));
    return el(`div.field.${mark ? "changed" : ""}`, label, el("dd", view));
  };
  return el("dl.fields", paged(rows, row, 40));
}

function fieldsView(fields, changed) {
  return fieldList(
    fields.map(([name, lines]) => [name, linesView(lines)]),
    changed,
  );
}

function chatView({ history, preview, loading }, changed) {
  const pair = ([question, answer]) =>
    el("div.pair", el("div.bubble.question", prose(question)), el("div.bubble", prose(answer)));
  const empty = () => el("span.quiet", "empty");
  // The newest pairs matter most, so the list is built newest first and the style turns it over.
  const pairs = el("div.history", paged([...history].reverse(), pair, 4));
  return fieldList(
    [
      ["history", history.length ? pairs : empty()],
      ["preview", preview ? el("div.bubble.draft", prose(preview)) : empty()],
      ["loading", el(loading ? "span.loading" : "span.quiet", loading ? "yes" : "no")],
    ],
    changed,
  );
}

function stateView({ chat, fields, changed }) {
  return chat ? chatView(chat, changed) : fieldsView(fields, changed);
}
