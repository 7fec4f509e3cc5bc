// Models by platforms. A cell lists its variants and run configurations.

const MAX_IN_CELL = 16;
const SPEED = "speed";

function valueOf({ metrics, speed }, metric) {
  if (metric === SPEED) return speed ?? undefined;
  return Object.hasOwn(metrics, metric) ? metrics[metric] : undefined;
}

function matrixEntry(benchmark, metric, select) {
  return el(
    "button.entry",
    { onclick: () => select(benchmark.id), title: benchmark.id, "data-id": benchmark.id },
    el(`span.mark.${tone(benchmark.outcome)}`, benchmark.outcome),
    el("span.quiet", benchmark.name),
    el("span.number", valueOf(benchmark, metric)?.[1]),
  );
}

function drawMatrix(benchmarks, metric, order, select) {
  const platforms = [...new Set(benchmarks.map((each) => each.platform))].sort(byText);
  const models = [...Map.groupBy(benchmarks, (each) => each.model)]
    .map(([name, own]) => ({ name, cells: Map.groupBy(own, (each) => each.platform) }))
    .sort((a, b) => byText(a.name, b.name));
  const least = (cell = []) =>
    cell.map((each) => valueOf(each, metric)?.[0]).filter((value) => value !== undefined).sort((a, b) => a - b)[0];
  const head = el(
    "tr",
    order.heading("th", "Model", 0, (model) => model.name),
    platforms.map((name) => order.heading("th", name, name, (model) => least(model.cells.get(name)))),
  );
  const cell = (entries = []) =>
    el(
      "td",
      entries.slice(0, MAX_IN_CELL).map((each) => matrixEntry(each, metric, select)),
      entries.length > MAX_IN_CELL && el("small", `${entries.length - MAX_IN_CELL} more. Filter to see them.`),
    );
  const row = ({ name, cells }) =>
    el("tbody", el("tr", el("th", { scope: "row" }, name), platforms.map((each) => cell(cells.get(each)))));
  fill("matrix", paged(el("table", el("thead", head)), order.sorted(models), row));
}
