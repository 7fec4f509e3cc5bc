// The page's state: the filter, the metric, the orders and the selection.

const report = JSON.parse(document.getElementById("data").textContent);
const benchmarks = new Map(report.benchmarks.map((each) => [each.id, each]));
const verdicts = new Map(report.comparison?.benchmarks.map((each) => [each.id, each]));
const search = document.getElementById("search");
const metricChoice = document.getElementById("metric");
const pressed = new Set();
const orders = { comparison: new Order(draw), matrix: new Order(draw) };
const problems = report.benchmarks.filter((each) => !each.ok);
const steps = report.benchmarks.flatMap(stepsOf);
let selected;

const wordsFor = (id) => new Set([verdicts.get(id)?.verdict, benchmarks.get(id)?.outcome].filter(Boolean));

function markSelected() {
  document.querySelectorAll(".entry").forEach((entry) => entry.setAttribute("aria-current", entry.dataset.id === selected));
}

function show(id) {
  selected = id;
  drawDetails(id, benchmarks.get(id), verdicts.get(id));
  markSelected();
}

function select(id) {
  show(id);
  document.querySelector("#details h2").scrollIntoView({ block: "nearest" });
}

function draw() {
  const terms = search.value.toLowerCase().split(/\s+/);
  const wanted = ({ id }) =>
    terms.every((term) => id.toLowerCase().includes(term)) &&
    (!pressed.size || [...wordsFor(id)].some((word) => pressed.has(word)));
  if (report.comparison) drawComparison(report.comparison, report.comparison.benchmarks.filter(wanted), orders.comparison, select);
  drawMatrix(report.benchmarks.filter(wanted), metricChoice.value, orders.matrix, select);
  if (steps.length) drawSteps(steps.filter(wanted), select);
  if (problems.length) drawProblems(problems.filter(wanted), select);
  markSelected();
}

function chip([word, all]) {
  const onclick = ({ currentTarget }) => {
    if (!pressed.delete(word)) pressed.add(word);
    currentTarget.setAttribute("aria-pressed", pressed.has(word));
    draw();
  };
  return el(`button.badge.${tone(word)}`, { onclick, "aria-pressed": false }, `${all.length.toLocaleString("en")} ${word}`);
}

const ids = [...new Set([...verdicts.keys(), ...benchmarks.keys()])];
// Verdicts first. A benchmark can have failed as both its verdict and its outcome, and counts once.
const isVerdict = (word) => report.comparison?.benchmarks.some((each) => each.verdict === word) ?? false;
const words = [...Map.groupBy(ids.flatMap((id) => [...wordsFor(id)]), (word) => word)].sort(([a], [b]) => isVerdict(b) - isVerdict(a));
const metrics = new Set(report.benchmarks.flatMap((each) => Object.keys(each.metrics)));
const subject = report.comparison ? `Base: ${report.comparison.base}  →  New: ${report.comparison.new}` : report.commit;

document.getElementById("subject").textContent = [subject, ...report.machines].join("  ·  ");
document.getElementById("chips").append(...words.map(chip));
metricChoice.append(el("option", { value: SPEED }, "latency or instructions"), ...[...metrics].map((name) => el("option", { value: name }, name)));
search.oninput = metricChoice.onchange = draw;
draw();
show(ids[0]);
