// What failed or was skipped, and where history stepped.

function drawProblems(problems, select) {
  const skipped = (benchmark) => benchmark.outcome === "skipped";
  const draw = (benchmark) =>
    el(
      "tbody",
      el("tr", el("td", link(benchmark.id, select)), el("td.number", badge(benchmark.outcome))),
      el("tr", el("td.notes", { colspan: 2 }, benchmark.notes.map((note) => el("p", note)), benchmark.commands.slice(0, 1).map((command) => el("pre", command)))),
    );
  fill("problems", paged(el("table"), problems.toSorted((a, b) => skipped(a) - skipped(b)), draw));
}

function stepsOf({ id, trends }) {
  return trends.flatMap(({ metric, machine, points }) =>
    points.filter(([, , , step]) => step).map(([commit, time, , step]) => ({ id, metric, machine, commit, time, step })),
  );
}

function drawSteps(steps, select) {
  const head = el("tr", ["Commit", "Benchmark", "Metric", "Step"].map((title) => el("th", title)));
  const draw = ({ id, metric, machine, commit, step }) =>
    el("tbody", el("tr", el("td", commit.slice(0, 12)), el("td", link(id, select)), el("td", { title: machine }, metric), el("td", step)));
  fill("steps", paged(el("table", el("thead", head)), steps.toSorted((a, b) => b.time - a.time), draw));
}
