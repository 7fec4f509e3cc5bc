// All about the benchmark that is selected.

const factTable = (pairs) => el("table.facts", pairs.map(([name, value]) => el("tr", el("td", name), el("td.name", value))));

function dispatchTable(dispatches) {
  const row = ([name, count, share]) =>
    el(
      "tr",
      el("td.name", name, el("div.share", { style: `width: ${(100 * share) / (dispatches[0][2] || 1)}%` })),
      el("td.number", count.toLocaleString("en")),
      el("td.number.quiet", `${(100 * share).toFixed(1)}%`),
    );
  return el("table.dispatches", dispatches.map(row));
}

function appendTrend(panel, trends) {
  const chart = el("div.chart", { id: "trend" });
  const hasSeveral = new Set(trends.map((series) => series.machine + series.origin)).size > 1;
  const title = ({ metric, machine, origin }) => (hasSeveral ? [metric, machine, origin].filter(Boolean).join(", ") : metric);
  const draw = () => plotTrend(chart, trends[choice.selectedIndex]);
  const choice = el("select", { onchange: draw, "aria-label": "Series" }, trends.map((series) => el("option", title(series))));
  choice.selectedIndex = Math.max(trends.findIndex(({ metric }) => report.speeds.includes(metric)), 0);
  panel.append(el("h3", "History", choice), chart);
  draw();
}

// `benchmark` is undefined for one that is missing, and `verdict` without a comparison.
function drawDetails(id, benchmark, verdict) {
  const panel = document.getElementById("details");
  const part = (title, ...children) => panel.append(el("h3", title), ...children);
  panel.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
  panel.replaceChildren(el("h2", id, badge(benchmark?.outcome ?? "missing")));
  if (!benchmark) return panel.append(el("p.quiet", "Only the base has this benchmark."));

  panel.append(...benchmark.notes.map((note) => el("p", note)));
  panel.append(factTable(Object.entries(benchmark.metrics).map(([name, [, text]]) => [name, text])));
  if (benchmark.samples.new.length) {
    const chart = el("div.chart", { id: "samples" });
    part("Latency samples", chart);
    plotSamples(chart, benchmark.samples);
  }
  const moved = verdict?.rows.flatMap((row) => row.moved) ?? [];
  if (moved.length) {
    part("Dispatches that moved", el("table.moved", moved.map(([name, by]) => el("tr", el("td.name", name), el("td.number", by)))));
  }
  if (benchmark.dispatches.length) part("Costliest dispatches, in instructions", dispatchTable(benchmark.dispatches));
  if (benchmark.trends.length) appendTrend(panel, benchmark.trends);
  if (benchmark.commands.length) part("Run it again, or print its bare commands", ...benchmark.commands.map((command) => el("pre", command)));
  if (Object.keys(benchmark.facts).length) part("Set-up", factTable(Object.entries(benchmark.facts)));
}
