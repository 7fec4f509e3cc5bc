// Models by platforms. A cell lists its variants and run configurations.

const MAX_IN_CELL = 16;

// No metric stands for each benchmark's own measure of speed.
function valueOf({ metrics, speed }, metric) {
  if (!metric) return speed ?? undefined;
  return Object.hasOwn(metrics, metric) ? metrics[metric] : undefined;
}

const least = (entries, metric) => entries.reduce((best, each) => Math.min(best, valueOf(each, metric)?.[0] ?? Infinity), Infinity);

// Only benchmarks that agree in this can be ranked. One CPU's instructions or cycles say nothing of another's.
function rivalry({ speedMetric, workload, platform }, metric) {
  const name = metric || speedMetric;
  return JSON.stringify([name, workload, report.counts.includes(name) && platform]);
}

function bestOf(entries, metric) {
  const ranked = entries.filter((each) => each.ok && valueOf(each, metric));
  return [...Map.groupBy(ranked, (each) => rivalry(each, metric)).values()].flatMap((rivals) => {
    const value = least(rivals, metric);
    const best = rivals.filter((each) => valueOf(each, metric)[0] === value);
    return best.length < rivals.length ? best : [];
  });
}

function matrixEntry(benchmark, metric, isBest, needsName) {
  const { id, outcome, name, warnings } = benchmark;
  return choice(
    isBest ? "a.entry.best" : "a.entry",
    { id },
    el(`span.mark.${tone(outcome)}${outcome === "verified" ? ".tick" : ""}`, outcome),
    warnings.length > 0 && el(`span.mark.${tone("with warnings")}`, { title: warnings.join("\n") }, "⚠"),
    needsName && el("span.quiet", name),
    el("span.number", valueOf(benchmark, metric)?.[1]),
  );
}

function drawMatrix(chosen, metric) {
  const order = new Order("sort_models");
  // A column whose benchmarks all have one name is narrower without it.
  const names = new Map([...Map.groupBy(chosen, (each) => each.platform)].map(([key, own]) => [key, new Set(own.map((each) => each.name))]));
  const platforms = [...names.keys()].sort(byText);
  const models = [...Map.groupBy(chosen, (each) => each.model)]
    .map(([name, own]) => ({ name, own, cells: Map.groupBy(own, (each) => each.platform) }))
    .sort((a, b) => byText(a.name, b.name));
  const key = (platform) => (model) => [least(model.cells.get(platform) ?? [], metric)].find(Number.isFinite);
  const head = el(
    "tr",
    order.heading("th", "Model", "", (model) => model.name),
    platforms.map((name) => order.heading("th", name, name, key(name))),
  );
  const cell = (entries = [], best) => {
    const first = entries.find((each) => best.has(each));
    const shown = entries.filter((each, index) => index < MAX_IN_CELL || each === first);
    return el(
      "td",
      shown.map((each) => matrixEntry(each, metric, best.has(each), names.get(each.platform).size > 1)),
      entries.length > shown.length && el("small", `${entries.length - shown.length} more. Filter to see them.`),
    );
  };
  const row = ({ name, own, cells }) => {
    const best = new Set(bestOf(own, metric));
    return el("tbody", el("tr", el("th", { scope: "row" }, el("span", name)), platforms.map((each) => cell(cells.get(each), best))));
  };
  fill("matrix", paged(el("table", el("thead", head)), order.sorted(models), row));
}
