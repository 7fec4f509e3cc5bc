// Building blocks. Strings only ever become text nodes, so names stay text.

const PAGE_ROWS = 100;
const TONES = new Map([
  ...["failed", "regressed", "missing"].map((word) => [word, "bad"]),
  ...["verified", "cross-checked", "improved"].map((word) => [word, "good"]),
  ...["inconclusive", "weak", "known failure"].map((word) => [word, "unsure"]),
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
const link = (id, select) => el("button.link", { onclick: () => select(id) }, id);
const byText = new Intl.Collator("en", { numeric: true }).compare;

function fill(section, ...children) {
  document.getElementById(section).hidden = false;
  document.querySelector(`#${section} .body`).replaceChildren(el("div", children));
}

// Draws a hundred items at a time, since a report may have tens of thousands.
function paged(parent, items, draw) {
  let shown = 0;
  const more = el("button.more", { onclick: showMore });
  function showMore() {
    parent.append(...items.slice(shown, (shown += PAGE_ROWS)).map(draw));
    more.hidden = shown >= items.length;
    more.textContent = `Show more (${(items.length - shown).toLocaleString("en")} left)`;
  }
  showMore();
  return items.length ? [parent, more] : el("p.quiet", "Nothing matches the filter.");
}

// The order of a table, which a click on a heading changes. What has no key comes last.
class Order {
  constructor(redraw) {
    Object.assign(this, { redraw, column: null, sign: 1 });
  }

  heading(tag, title, column, key) {
    if (column === this.column) this.key = key;
    const onclick = () => {
      this.sign = column === this.column ? -this.sign : 1;
      this.column = column;
      this.redraw();
    };
    const direction = this.sign > 0 ? "ascending" : "descending";
    const state = { "aria-sort": column === this.column ? direction : undefined };
    return el(tag, state, el("button", { onclick }, title));
  }

  sorted(items) {
    if (!this.key) return items;
    const compare = (a, b) => (typeof a === "string" ? byText(a, b) : a - b);
    return items
      .map((item) => [this.key(item) ?? null, item])
      .sort(([a], [b]) => (a === null) - (b === null) || (a !== null && this.sign * compare(a, b)) || 0)
      .map(([, item]) => item);
  }
}
