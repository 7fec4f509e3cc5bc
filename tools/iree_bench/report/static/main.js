// Draws whatever the URL asks for, and keeps the controls and the focus in step with it.

const report = JSON.parse(document.getElementById("data").textContent);
const benchmarks = new Map(report.benchmarks.map((each) => [each.id, each]));
const verdicts = new Map(report.comparison?.benchmarks.map((each) => [each.id, each]));
const ids = [...new Set([...verdicts.keys(), ...benchmarks.keys()])];
const metrics = new Set(report.benchmarks.flatMap((each) => Object.keys(each.metrics)));
const problems = report.benchmarks.filter((each) => !each.ok);
const warned = report.benchmarks.filter((each) => each.warnings.length);
const steps = report.benchmarks.flatMap(stepsOf);
const search = document.getElementById("search");
const metricChoice = document.getElementById("metric");
const drawn = {};
let opener; // The row that was chosen, to which the focus returns from the details.

function wordsFor(id) {
  const [verdict, benchmark] = [verdicts.get(id), benchmarks.get(id)];
  const failure = verdict?.failure && `${verdict.failure[0]} failure`;
  return new Set([verdict?.verdict, failure, benchmark?.outcome, benchmark?.warnings.length && "with warnings"].filter(Boolean));
}

function select(chosen, event) {
  // A click that a key made has no count. Choosing the selected row again so moves to its details.
  const isEntering = event?.detail === 0 && opener === event.currentTarget && view.get("id") === chosen.id;
  opener = event?.currentTarget ?? opener;
  view.change({ series: "", ...chosen });
  if (isEntering) return panel.focus();
  event?.currentTarget.focus({ preventScroll: true });
  event?.currentTarget.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function closeDetails() {
  if (getComputedStyle(panel).position === "fixed") view.change({ id: "", series: "" });
  opener?.focus();
}

function drawLists() {
  const [terms, only] = [view.get("filter").toLowerCase().split(/\s+/), view.getAll("only")];
  const wanted = ({ id }) =>
    terms.every((term) => id.toLowerCase().includes(term)) && (!only.length || only.some((word) => wordsFor(id).has(word)));
  if (report.comparison) drawComparison(report.comparison, report.comparison.benchmarks.filter(wanted));
  const scroller = document.querySelector("#matrix .body");
  const { scrollLeft } = scroller;
  drawMatrix(report.benchmarks.filter(wanted), metricChoice.value);
  scroller.scrollLeft = scrollLeft;
  if (steps.length) drawSteps(steps.filter(wanted));
  if (problems.length) drawProblems(problems.filter(wanted));
  if (warned.length) drawWarnings(warned.filter(wanted));
}

// Drawing again would lose the rows that were shown on request, and the place in them.
function drawIfChanged(name, parameters, draw) {
  const state = JSON.stringify(parameters.map(view.getAll));
  if (drawn[name] !== state) draw();
  drawn[name] = state;
}

function render() {
  const focused = document.activeElement?.dataset.focus;
  const selected = view.get("id") || ids[0];
  if (search.value !== view.get("filter")) search.value = view.get("filter");
  metricChoice.value = metrics.has(view.get("metric")) ? view.get("metric") : "";
  document.querySelectorAll("#chips button").forEach((chip) => chip.setAttribute("aria-pressed", view.getAll("only").includes(chip.value)));
  panel.classList.toggle("chosen", Boolean(view.get("id")));
  drawIfChanged("lists", ["filter", "only", "metric", "sort", "sort_models"], drawLists);
  drawIfChanged("details", ["id", "series", "metric"], () => drawDetails(selected));
  document.querySelectorAll("[data-id]").forEach((each) => each.setAttribute("aria-current", each.dataset.id === selected));
  [...document.querySelectorAll("[data-focus]")].find((each) => each.dataset.focus === focused)?.focus({ preventScroll: true });
}

function chip([word, all]) {
  const onclick = () => {
    const only = view.getAll("only");
    view.change({ only: only.includes(word) ? only.filter((each) => each !== word) : [...only, word] });
  };
  const plural = all.length > 1 && word.endsWith("failure") ? "s" : "";
  return el(`button.badge.${tone(word)}`, { onclick, value: word }, `${all.length.toLocaleString("en")} ${word}${plural}`);
}

function subject() {
  const sides = report.comparison ? { Base: report.comparison.base, New: report.comparison.new } : { New: "" };
  const line = ([side, words]) => {
    const [commit, isDirty] = report.commits[side] ?? [];
    // The words begin with the commit's short form.
    const rest = commit ? words.replace(commit.slice(0, 12), "") || (isDirty && " with changes") : words || "no commit";
    return el("p", report.comparison && `${side}: `, commit && copyable("code", commit), rest);
  };
  return [...Object.entries(sides).map(line), el("p", report.machines.join("  ·  "))];
}

// Verdicts first. A benchmark can have failed as both its verdict and its outcome, and counts once.
const isVerdict = (word) => report.comparison?.benchmarks.some((each) => [each.verdict, `${each.failure?.[0]} failure`].includes(word)) ?? false;
const words = [...Map.groupBy(ids.flatMap((id) => [...wordsFor(id)]), (word) => word)].sort(([a], [b]) => isVerdict(b) - isVerdict(a));

document.getElementById("subject").append(...subject());
document.getElementById("chips").append(...words.map(chip));
metricChoice.append(el("option", { value: "" }, "latency or instructions"), ...[...metrics].map((name) => el("option", { value: name }, name)));
search.oninput = () => view.change({ filter: search.value }, Boolean(view.get("filter") && search.value));
metricChoice.onchange = () => view.change({ metric: metricChoice.value, series: "" });
addEventListener("keydown", (event) => event.key === "Escape" && event.target !== search && closeDetails());
addEventListener("popstate", render);
addEventListener("pageshow", render);
render();
