// What failed or was skipped, what has warnings, and where history stepped.

const noted = (benchmark, badges, ...notes) =>
  el("tbody", el("tr", el("td", link(benchmark.id)), el("td.number", badges)), el("tr", el("td.notes", { colspan: 2 }, notes)));

function drawProblems(problems) {
  const rank = ({ id, outcome }) => (outcome === "failed" ? +(verdicts.get(id)?.failure?.[0] === "old") : 2 + (outcome === "skipped"));
  const draw = (benchmark) =>
    noted(
      benchmark,
      failureBadge(verdicts.get(benchmark.id)) || badge(benchmark.outcome),
      prose(benchmark.notes),
      benchmark.commands.slice(0, 1).map((command) => copyable("pre", command)),
    );
  fill("problems", paged(el("table"), problems.toSorted((a, b) => rank(a) - rank(b)), draw));
}

function drawWarnings(warned) {
  fill("warnings", paged(el("table"), warned, (benchmark) => noted(benchmark, badge(benchmark.outcome), warningsOf(benchmark))));
}

const keyOf = ({ metric, machine, qualifier }) => [metric, machine, qualifier].filter(Boolean).join(", ");

function stepsOf({ id, trends }) {
  return trends.flatMap((series) => pointsOf(series).filter(({ step }) => step).map((point) => ({ id, series, ...point })));
}

function drawSteps(steps) {
  const head = el("tr", ["Range", "Benchmark", "Metric", "Step"].map((title) => el("th", title)));
  const draw = ({ id, series, name, step }) =>
    el(
      "tbody",
      el(
        "tr",
        el("td", { title: `${step.since}..${name}` }, `${inBrief(step.since)}..`, el("wbr"), inBrief(name)),
        el("td", link(id, { series: keyOf(series) })),
        el("td", { title: keyOf(series) }, series.metric),
        el("td", step.change),
      ),
    );
  fill("steps", paged(el("table", el("thead", head)), steps.toSorted((a, b) => b.time - a.time), draw));
}
