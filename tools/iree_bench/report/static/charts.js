// The Plotly charts. Each draws into an element that is already on the page.

const SCALES = {
  ns: [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]],
  bytes: [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 2 ** 10], ["B", 1]],
  count: [["", 1]],
  fraction: [["%", 0.01]],
  per_second: [["/s", 1]],
};

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const scaleFor = (unit, value) => SCALES[unit].find(([, size]) => value >= size) ?? SCALES[unit].at(-1);
// Plotly reads its own markup in any text.
const literal = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

function plot(element, traces, xaxis, yaxis, showlegend = false) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, fixedrange: true };
  const layout = {
    margin: { l: 8, r: 8, t: 4, b: 8 },
    showlegend,
    legend: { orientation: "h", y: 1, yanchor: "bottom" },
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

const pointsOf = (series) => series.points.map(([name, time, value, step, detail], index) => ({ name, time, value, step, detail, index }));

function plotTrend(element, series) {
  const points = pointsOf(series);
  const [unit, size] = scaleFor(series.unit, points.at(-1).value);
  const describe = ({ name, time, step, detail }) =>
    [inBrief(name), new Date(time * 1000).toISOString().slice(0, 10), detail, step?.change].filter(Boolean).map(literal).join(" ");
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
    { showgrid: false, tickvals: ticks.map((point) => point.index), ticktext: ticks.map((point) => literal(point.name.replace(/^([0-9a-f]{7})[0-9a-f]{5,}$/, "$1"))) },
    { ticksuffix: unit && ` ${unit}` },
  );
}

// Each has a speed of the selected one's kind, and a size.
function plotVariants(element, variants, selected) {
  const isTimed = selected.speedMetric === "latency";
  const [sizeUnit, size] = scaleFor("bytes", selected.metrics.module_size[0]);
  const [speedUnit, speed] = scaleFor(isTimed ? "ns" : "count", selected.speed[0]);
  const trace = {
    mode: "markers+text",
    x: variants.map((each) => each.metrics.module_size[0] / size),
    y: variants.map((each) => each.speed[0] / speed),
    text: variants.map((each) => literal(each.variant === "default" ? `default ${each.name}`.trim() : each.name || each.id)),
    hovertext: variants.map((each) => literal(`${each.id}: ${each.speed[1]}, ${each.metrics.module_size[1]}`)),
    hoverinfo: "text",
    textposition: "top center",
    cliponaxis: false,
    marker: { size: 10, color: variants.map((each) => colour(each === selected ? "accent" : "quiet")) },
  };
  // From zero, so that a small difference looks small, and with room for the names.
  const range = (values) => [0, 1.2 * Math.max(...values)];
  const xaxis = { title: { text: "Module size" }, ticksuffix: ` ${sizeUnit}`, range: range(trace.x) };
  const yaxis = { title: { text: isTimed ? "Latency" : "Instructions" }, ticksuffix: speedUnit && ` ${speedUnit}`, range: range(trace.y) };
  plot(element, [trace], xaxis, yaxis);
  element.on("plotly_click", ({ points }) => select({ id: variants[points[0].pointIndex].id }));
}

// A line for each variant and run configuration. On these axes, a cost that grows with the size is straight.
function plotSizes(element, sized, selected) {
  const isTimed = selected.speedMetric === "latency";
  const [unit, scale] = scaleFor(isTimed ? "ns" : "count", selected.speed[0]);
  const curves = [...Map.groupBy(sized.toSorted((a, b) => a.curve.size - b.curve.size), (each) => each.curve.name)];
  const traces = curves.map(([name, own]) => ({
    mode: "lines+markers",
    name: literal(name),
    x: own.map((each) => each.curve.size),
    y: own.map((each) => each.speed[0] / scale),
    hovertext: own.map((each) => literal(`${each.id}: ${each.speed[1]}`)),
    hoverinfo: "text",
    line: { width: 1.5, color: own.includes(selected) ? colour("accent") : undefined },
    marker: { size: own.map((each) => (each === selected ? 11 : 6)) },
  }));
  const xaxis = { title: { text: "Size of the input" }, type: "log", tickvals: sized.map((each) => each.curve.size) };
  const yaxis = { title: { text: isTimed ? "Latency" : "Instructions" }, type: "log", dtick: "D2", tickformat: "~g", ticksuffix: unit && ` ${unit}` };
  plot(element, traces, xaxis, yaxis, curves.length > 1);
  element.on("plotly_click", ({ points: [point] }) => select({ id: curves[point.curveNumber][1][point.pointIndex].id }));
}
