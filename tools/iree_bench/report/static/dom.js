// Building blocks. Strings only ever become text nodes, so names stay text.

const PAGE_ROWS = 100;
const TONES = new Map([
  ...["failed", "regressed", "missing", "new failure", "different failure"].map((word) => [word, "bad"]),
  ...["verified", "cross-checked", "improved"].map((word) => [word, "good"]),
  ...["inconclusive", "weak", "known failure", "with warnings"].map((word) => [word, "unsure"]),
]);

// The tag may have classes, as in "td.number". Attributes come first, if there are any.
function el(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (typeof value === "function") element[key] = value;
      else if (value !== undefined) element.setAttribute(key, value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const tone = (word) => `tone.${TONES.get(word) ?? "plain"}`;
const badge = (word) => el(`span.badge.${tone(word)}`, word);
const prose = (lines) => lines.filter(Boolean).map((line) => el("p", line));
const warningsOf = (benchmark) => (benchmark?.warnings ?? []).map((line) => el(`p.warning.${tone("with warnings")}`, `⚠ ${line}`));
const failureBadge = (verdict) => verdict?.failure && badge(`${verdict.failure[0]} failure`);
const inBrief = (name) => name.replace(/^([0-9a-f]{12})[0-9a-f]{28,}$/, "$1");
const byText = new Intl.Collator("en", { numeric: true }).compare;

// A real link, so that it can be copied or opened in a new tab. `chosen` has the id, and may have a series.
function choice(tag, chosen, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    select(chosen, event);
  };
  return el(tag, { href: `#${new URLSearchParams(chosen)}`, title: chosen.id, "data-id": chosen.id, onclick }, ...children);
}

const link = (id, more = {}) => choice("a.link", { id, ...more }, id);

function copyable(tag, text) {
  const content = el(tag, text);
  // Unlike navigator.clipboard, this also works on a page that is served without https.
  const onclick = () => {
    getSelection().selectAllChildren(content);
    if (document.execCommand("copy")) button.textContent = "Copied";
  };
  const button = el("button.small", { onclick, onblur: () => (button.textContent = "Copy") }, "Copy");
  return el(`span.copyable.of-${tag}`, content, button);
}

function fill(section, ...children) {
  document.getElementById(section).hidden = false;
  document.querySelector(`#${section} .body`).replaceChildren(el("div", children));
}

// Draws some items at a time, since a report may have tens of thousands.
function paged(parent, items, draw, size = PAGE_ROWS) {
  let shown = 0;
  function showMore() {
    const drawn = items.slice(shown, (shown += size)).map(draw);
    parent.append(...drawn);
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
    return drawn[0];
  }
  const onclick = () => {
    size = PAGE_ROWS;
    const first = showMore();
    (first.querySelector("a") ?? (more.hidden ? more.closest("[tabindex]") : more))?.focus({ preventScroll: true });
  };
  const more = el("button.more", { onclick });
  showMore();
  return items.length ? [parent, more] : el("p.quiet", "Nothing matches the filter.");
}

// The order of a table, which a click on a heading changes. The URL has it as "asc:NAME" or "desc:NAME".
class Order {
  constructor(parameter) {
    const [, way, column] = /^(asc|desc):(.*)$/s.exec(view.get(parameter)) ?? [];
    Object.assign(this, { parameter, way, column });
  }

  heading(tag, title, column, key, firstWay = "asc") {
    const isChosen = column === this.column;
    if (isChosen) this.key = key;
    const way = isChosen ? { asc: "desc", desc: "asc" }[this.way] : firstWay;
    const onclick = () => view.change({ [this.parameter]: `${way}:${column}` });
    const state = { scope: "col", "aria-sort": isChosen ? `${this.way}ending` : undefined };
    return el(tag, state, el("button", { onclick, "data-focus": `${this.parameter} ${column}` }, title));
  }

  // A key is a string, a number or a pair of numbers. What has none comes last.
  sorted(items) {
    if (!this.key) return items;
    const sign = this.way === "asc" ? 1 : -1;
    const compare = (a, b) => (typeof a === "string" ? byText(a, b) : Array.isArray(a) ? a[0] - b[0] || a[1] - b[1] : a - b);
    return items
      .map((item) => [this.key(item) ?? null, item])
      .sort(([a], [b]) => (a === null) - (b === null) || (a !== null && sign * compare(a, b)) || 0)
      .map(([, item]) => item);
  }
}
