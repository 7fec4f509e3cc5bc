// The tables of layers and their kernels.

const FIRST_KERNELS = 8;
const LONGEST_LAYER = 60;

function kernelName(name, layers) {
  if (!layers.length) return name;
  const [first] = layers;
  const brief = first.length > LONGEST_LAYER ? `${first.slice(0, LONGEST_LAYER)}…` : first;
  const isWhole = layers.length === 1 && brief === first;
  const others = layers.length > 1 ? ", and others" : "";
  return [isWhole ? el("div", first) : el("details", el("summary", brief + others), prose(layers)), el("div.quiet", name)];
}

const movedTable = (moved) =>
  el("table.kernels.moved", moved.map(([name, layers, by]) => el("tr", el("td.name", kernelName(name, layers)), el("td.number", by))));

function costTable({ rows, count }) {
  const draw = ([name, layers, cost, share]) =>
    el(
      "tr",
      el("td.name", kernelName(name, layers), el("div.share", { style: `width: ${(100 * share) / (rows[0][3] || 1)}%` })),
      el("td.number", cost),
      el("td.number.quiet", `${(100 * share).toFixed(1)}%`),
    );
  const notes = [
    rows.length < count && `This report is so large that it has only the costliest ${rows.length} of ${count} kernels.`,
    !rows.some(([, layers]) => layers.length) && "To see the layers' names, use bench run --profile.",
  ];
  return el("div", paged(el("table.kernels.dispatches"), rows, draw, FIRST_KERNELS), el("p", el("small", notes.filter(Boolean).join(" "))));
}
