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

function noteRow(lines) {
  const notes = lines.filter(Boolean).map((line) => el("p", line));
  return notes.length ? el("tr", el("td.notes", { colspan: 7 }, notes)) : null;
}

function metricRow(row) {
  const [base, current, change, interval] = row.cells;
  const numbers = [base, current, change].map((text) => el("td.number", text));
  const verdict = el("td", el(`span.mark.${tone(row.verdict)}`, row.verdict));
  return el("tr.metric", el("td.notes", row.metric), numbers, el("td", gauge(row)), el("td.number.quiet", interval), verdict);
}

function verdictRows(benchmark, select) {
  const reasons = new Set([benchmark.reason, ...benchmark.rows.map((row) => row.reason)]);
  return el(
    "tbody",
    el("tr", el("td", { colspan: 6 }, link(benchmark.id, select)), el("td", badge(benchmark.verdict))),
    benchmark.rows.map(metricRow),
    noteRow([...reasons, ...benchmark.differences]),
  );
}

function largestChange({ rows }) {
  const changes = rows.map((row) => row.change).filter((change) => change !== null);
  return changes.sort((a, b) => Math.abs(b) - Math.abs(a))[0];
}

function drawComparison(comparison, benchmarks, order, select) {
  const rank = new Map(comparison.benchmarks.map((benchmark, index) => [benchmark, index]));
  const head = el(
    "tr",
    order.heading("th", "Benchmark", "id", (benchmark) => benchmark.id),
    el("th.number", "Base"),
    el("th.number", "New"),
    order.heading("th.number", "Change", "change", largestChange),
    el("th"),
    el("th.number", "Interval"),
    order.heading("th", "Verdict", "verdict", (benchmark) => rank.get(benchmark)),
  );
  fill(
    "comparison",
    comparison.differences.map((line) => el("p.quiet", line)),
    paged(el("table", el("thead", head)), order.sorted(benchmarks), (each) => verdictRows(each, select)),
    el("p", el("small", `The grey band is the threshold. ${comparison.note}`)),
  );
}
