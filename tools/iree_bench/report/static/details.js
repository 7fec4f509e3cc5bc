// All about the benchmark that is selected.

const panel = document.getElementById("details");
const part = (title, ...children) => panel.append(el("h3", title), ...children.flat());
const factTable = (pairs) => el("table.facts", pairs.map(([name, value]) => el("tr", el("td", name), el("td.name", value))));

function appendVerdict(verdict) {
  const row = ({ metric, verdict, cells: [base, current, change, interval] }) =>
    el(
      "tr",
      el("td.name", metric, el("div.quiet", `${base} → ${current}`)),
      el("td.number", change, el("div.quiet", interval)),
      el("td.number", el(`span.mark.${tone(verdict)}`, verdict)),
    );
  const heading = el("h3", "Against the base", el("span", failureBadge(verdict), " ", badge(verdict.verdict)));
  // The cause of a failure is among the benchmark's own notes.
  const reasons = reasonsOf(verdict).filter((each) => !benchmarks.get(verdict.id)?.notes.includes(each));
  panel.append(el("div", { id: "verdict" }, heading, el("table", verdict.rows.map(row)), prose([...reasons, ...verdict.differences])));
  const moved = verdict.rows.flatMap((each) => each.moved);
  if (moved.length) part("Kernels that changed most", movedTable(moved));
}

function appendChart(title, id, draw) {
  const chart = el("div.chart", { id });
  part(title, chart);
  draw(chart);
}

const alike = (benchmark, ...keys) =>
  report.benchmarks.filter((each) => ["model", "platform", "speedMetric", ...keys].every((key) => each[key] === benchmark[key]));

function appendSizes(benchmark) {
  const sized = alike(benchmark).filter((each) => each.speed && each.curve);
  if (sized.includes(benchmark) && new Set(sized.map((each) => each.curve.size)).size > 1) {
    const title = benchmark.speedMetric === "latency" ? "Latency" : "Instructions";
    appendChart(`${title} against the input's size, on ${benchmark.platform}`, "sizes", (chart) => plotSizes(chart, sized, benchmark));
  }
}

function appendVariants(benchmark) {
  const isPlotted = (each) => each.speed && Object.hasOwn(each.metrics, "module_size");
  const variants = alike(benchmark, "workload").filter(isPlotted);
  if (isPlotted(benchmark) && new Set(variants.map((each) => each.variant)).size > 1) {
    appendChart(`Speed against size, on ${benchmark.platform}`, "variants", (chart) => plotVariants(chart, variants, benchmark));
  }
}

function appendTrend(trends) {
  const series =
    trends.find((each) => keyOf(each) === view.get("series")) ??
    trends.find((each) => each.metric === view.get("metric")) ??
    trends.find((each) => report.speeds.includes(each.metric)) ??
    trends[0];
  const hasSeveral = new Set(trends.map((each) => each.machine + each.qualifier)).size > 1;
  const onchange = () => view.change({ series: menu.value });
  const options = trends.map((each) => el("option", { value: keyOf(each) }, hasSeveral ? keyOf(each) : each.metric));
  const menu = el("select", { onchange, "aria-label": "Series", "data-focus": "series" }, options);
  menu.value = keyOf(series);
  appendChart(["History", menu], "trend", (chart) => plotTrend(chart, series));
  const steps = pointsOf(series).filter(({ step }) => step).reverse();
  const draw = ({ name, step }) =>
    el("div.step", el("p", `${step.change}, in `, copyable("code", `${step.since}..${name}`)), step.command && copyable("pre", step.command));
  if (steps.length) panel.append(...paged(el("div"), steps, draw, 3));
  if (view.get("series")) panel.scrollTop += menu.getBoundingClientRect().top - panel.getBoundingClientRect().top - 70;
}

function drawDetails(id) {
  const [benchmark, verdict] = [benchmarks.get(id), verdicts.get(id)];
  const close = el("button.small.close", { onclick: closeDetails }, "Close");
  panel.querySelectorAll(".chart").forEach((chart) => Plotly.purge(chart));
  panel.replaceChildren(el("h2", el("span", id), benchmark && badge(benchmark.outcome), close));
  panel.scrollTop = 0;
  if (!benchmark && !verdict) return panel.append(el("p.quiet", "This report has no such benchmark."));
  panel.append(...prose(benchmark?.notes ?? []), ...warningsOf(benchmark));
  if (verdict) appendVerdict(verdict);
  if (!benchmark) return panel.append(el("p.quiet", "Only the base has this benchmark."));

  const { metrics, samples, kernels, trends, commands, facts, digests } = benchmark;
  if (Object.keys(metrics).length) part("Metrics", factTable(Object.entries(metrics).map(([name, [, text]]) => [name, text])));
  if (samples.new.length) appendChart("Latency samples", "samples", (chart) => plotSamples(chart, samples));
  appendSizes(benchmark);
  appendVariants(benchmark);
  if (kernels) part(kernels.unit === "ns" ? "Time by layer" : "Instructions by layer", costTable(kernels));
  if (trends.length) appendTrend(trends);
  if (commands.length) part("Run it again, or print its bare commands", commands.map((command) => copyable("pre", command)));
  const hashes = Object.entries(digests).map(([name, digest]) => [`${name} SHA-256`, copyable("code", digest)]);
  if (Object.keys(facts).length || hashes.length) part("Set-up", factTable([...Object.entries(facts), ...hashes]));
}
