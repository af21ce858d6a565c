// Building elements. Every string becomes a text node: nothing here parses markup.

const LABEL_LENGTH = 120;
const TEXT_LENGTH = 2000;
// Control characters, half a surrogate pair, and the marks that reverse the text around them.
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu;

function visible(text) {
  return text.replace(
    INVISIBLE,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** el("div.card.wide", {title: "…"}, children). Arrays are flattened, and false values dropped. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    Object.assign(node, properties);
    for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  }
  return fill(node, children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

function clip(text, length = LABEL_LENGTH) {
  return text.length > length ? `${text.slice(0, length).replace(/\p{Cs}$/u, "")}…` : text;
}

function number(value) {
  return value.toLocaleString("en");
}

function link(label, onclick) {
  return el("button.link", { onclick }, label);
}

/** A user's text, with the rest of a long one a click away. */
function prose(text) {
  const whole = () => fill(node, text);
  const more =
    text.length > TEXT_LENGTH && link(`show all ${number(text.length)} characters`, whole);
  const node = el("span.prose", clip(text, TEXT_LENGTH), more);
  return node;
}

/** The elements for the first items, and a button that adds more. */
function paged(items, render, size, from = 0) {
  const to = from + size;
  const shown = items.slice(from, to).map((item, index) => render(item, from + index));
  if (to >= items.length) return shown;
  const next = () =>
    more.replaceWith(
      ...paged(items, render, Math.min(size * 4, 2000), to)
        .flat()
        .filter(Boolean),
    );
  const more = el("div.more", link(`Show more (${number(items.length - to)} left)`, next));
  return [...shown, more];
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** Each thread's column, in the order in which they first appear. */
function columnsOf(items) {
  return new Map(
    [...new Set(items.map((item) => item.thread))].map((name, index) => [name, index]),
  );
}
