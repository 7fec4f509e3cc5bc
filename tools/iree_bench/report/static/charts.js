// The two Plotly charts. Each draws into an element that is already on the page.

const SCALES = {
  ns: [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]],
  bytes: [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10], ["B", 1]],
  count: [["", 1]],
};

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const scaleFor = (unit, value) => SCALES[unit].find(([, size]) => value >= size) ?? SCALES[unit].at(-1);
// Plotly reads its own markup in any text.
const literal = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

function plot(element, traces, xaxis, yaxis) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, fixedrange: true };
  const layout = {
    margin: { l: 8, r: 8, t: 4, b: 8 },
    showlegend: false,
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("quiet"), size: 11, family: "system-ui, sans-serif" },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
  Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
}

function plotSamples(element, samples) {
  const [unit, size] = scaleFor("ns", samples.new[0]);
  const sides = [["new", "accent"], ["base", "quiet"]].filter(([side]) => samples[side].length);
  const traces = sides.map(([side, tint]) => ({
    type: "box",
    name: `${samples.base.length ? side : "samples"} (${samples[side].length})`,
    x: samples[side].map((sample) => sample / size),
    boxpoints: "all",
    pointpos: 0,
    jitter: 0.7,
    hoveron: "points",
    hoverinfo: "x",
    line: { width: 1.2, color: colour(tint) },
    fillcolor: "transparent",
    marker: { size: 4, opacity: 0.55, color: colour(tint) },
  }));
  plot(element, traces, { ticksuffix: ` ${unit}` }, {});
}

function plotTrend(element, series) {
  const points = series.points.map(([commit, time, value, step], index) => ({ commit, time, value, step, index }));
  const [unit, size] = scaleFor(series.unit, points.at(-1).value);
  const describe = ({ commit, time, step }) =>
    [literal(commit.slice(0, 12)), new Date(time * 1000).toISOString().slice(0, 10), literal(step ?? "")].join(" ");
  const trace = (chosen, style) => ({
    x: chosen.map((point) => point.index),
    y: chosen.map((point) => point.value / size),
    text: chosen.map(describe),
    hoverinfo: "y+text",
    ...style,
  });
  const ticks = points.filter(({ index }) => index % Math.ceil(points.length / 5) === 0);
  plot(
    element,
    [
      trace(points, { mode: "lines+markers", line: { width: 1.5, color: colour("accent") }, marker: { size: 4 } }),
      trace(points.filter((point) => point.step), { mode: "markers", marker: { size: 11, symbol: "diamond", color: colour("unsure") } }),
    ],
    { showgrid: false, tickvals: ticks.map((point) => point.index), ticktext: ticks.map((point) => literal(point.commit.slice(0, 7))) },
    { ticksuffix: unit && ` ${unit}` },
  );
}
