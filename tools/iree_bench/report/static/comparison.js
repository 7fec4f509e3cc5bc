// The verdicts, with each change drawn against its threshold.

const GAUGE_LIMIT = 0.25;

function gauge(row) {
  if (row.change === null) return null;
  // A square root leaves room for both 0.5% and 25%.
  const place = (value) => 50 + 47 * Math.sign(value) * Math.sqrt(Math.min(Math.abs(value) / GAUGE_LIMIT, 1));
  const span = (low, high) => ({ style: `left: ${place(low)}%; width: ${place(high) - place(low)}%` });
  return el(
    `div.gauge.${tone(row.verdict)}`,
    { "aria-hidden": "true" },
    el("div.band", span(-row.threshold, row.threshold)),
    row.interval && el("div.range", span(...row.interval)),
    el("div.dot", { style: `left: ${place(row.change)}%` }),
  );
}

function metricRow(row) {
  const [base, current, change, interval] = row.cells;
  const numbers = [base, current, change].map((text) => el("td.number", text));
  const verdict = el("td.verdict", el(`span.mark.${tone(row.verdict)}`, row.verdict));
  return el("tr.metric", el("td.notes", row.metric), numbers, el("td.wide", gauge(row)), el("td.number.quiet.interval", el("span", interval)), verdict);
}

const reasonsOf = (verdict) => [...new Set([verdict.failure?.[1], verdict.reason, ...verdict.rows.map((row) => row.reason)])];

function verdictRows(verdict) {
  const notes = [...prose([...reasonsOf(verdict), ...verdict.differences]), ...warningsOf(benchmarks.get(verdict.id))];
  return el(
    "tbody",
    el("tr", el("td", { colspan: 6 }, link(verdict.id)), el("td.verdict", failureBadge(verdict) || badge(verdict.verdict))),
    verdict.rows.map(metricRow),
    notes.length > 0 && el("tr", el("td.notes", { colspan: 7 }, notes)),
  );
}

function drawComparison(comparison, chosen) {
  const order = new Order("sort");
  const rank = new Map(comparison.benchmarks.map((benchmark, index) => [benchmark, index]));
  const head = el(
    "tr",
    order.heading("th", "Benchmark", "id", (benchmark) => benchmark.id),
    el("th.number", "Base"),
    el("th.number", "New"),
    order.heading("th.number", "Change", "change", (benchmark) => benchmark.harm, "desc"),
    el("th.wide"),
    el("th.number.interval", el("span", "Interval")),
    order.heading("th.verdict", "Verdict", "verdict", (benchmark) => rank.get(benchmark)),
  );
  fill(
    "comparison",
    comparison.differences.map((line) => el("p.quiet", line)),
    paged(el("table", el("thead", head)), order.sorted(chosen), verdictRows),
    el("p", el("small", el("span.wide", el("span", "The grey band is the threshold. ")), comparison.note)),
  );
}
