import { byId, fill, html, svg } from "./dom.js";
import { clock, duration, short } from "./format.js";

// In the order of a point's values. Each axis is at least as high as its floor.
const charts = [
  { title: "Input", unit: "records/s", format: short, floor: 2 },
  { title: "Output", unit: "records/s", format: short, floor: 2 },
  { title: "Errors", unit: "per second", format: short, floor: 1 },
  { title: "Lag", unit: "", format: duration, floor: 0.2 },
];
const left = 42, top = 8, bottom = 18;
// A longer time between two points, in ms, is drawn as a gap.
const gap = 25000;
const roundTimes = [120, 240, 600, 1200, 3600, 7200, 14400, 43200, 172800];

let latest, pointed;

// drawCharts draws each series, a stage's name and its tone, over the span that ends now.
export function drawCharts(points, series, now, span) {
  latest = [points, series, now, span];
  const visible = points.filter((point) => point.t >= now - span);
  const time = pointed === undefined ? now : now - span * (1 - pointed);
  const nearest = visible.reduce((a, b) => (Math.abs(b.t - time) < Math.abs(a.t - time) ? b : a), visible[0]);
  const current = nearest && Math.abs(nearest.t - time) < gap ? nearest : undefined;
  charts.forEach((chart, i) => {
    fill(chart.values, series.map(({ name, tone }) => html("b", `toned ${tone}`, current?.v[name] ? chart.format(current.v[name][i]) : "–")));
    const width = chart.plot.clientWidth, base = chart.plot.clientHeight - bottom;
    const high = ceiling(Math.max(chart.floor, ...visible.flatMap((point) => series.map(({ name }) => point.v[name]?.[i] ?? 0))), chart);
    const x = (t) => (left + (width - left - 2) * (1 - (now - t) / span)).toFixed(1);
    const y = (value) => (base - ((base - top) * value) / high).toFixed(1);
    const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
    fill(chart.plot,
      [0, high / 2, high].flatMap((value) => [
        svg("line", { class: "grid", x1: left, x2: width, y1: y(value), y2: y(value) }),
        label(left - 6, +y(value) + 3.5, "end", value ? chart.format(value) : "0"),
      ]),
      series.flatMap(({ name, tone }) => runs(visible, name).flatMap((run) => {
        const d = "M" + run.map((point) => `${x(point.t)} ${y(point.v[name][i])}`).join("L") + "h0";
        return [svg("path", { class: `area ${tone}`, d: `${d}V${base}H${x(run[0].t)}Z` }), svg("path", { class: `line ${tone}`, d })];
      })),
      pointed !== undefined && current
        ? [
          svg("line", { class: "cursor", x1: x(current.t), x2: x(current.t), y1: top, y2: base }),
          label(Math.min(x(current.t), width - 26), base + 14, "middle", clock(current.t)),
        ]
        : [label(left, base + 14, "start", clock(now - span)), label(width, base + 14, "end", clock(now))]);
  });
}

// ceiling returns a round number whose half is round too.
function ceiling(value, chart) {
  if (chart.format === duration && value > 60) return roundTimes.find((time) => time >= value) ?? Math.ceil(value / 172800) * 172800;
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= value) * unit;
}

// runs splits the points that have a stage's values at each gap.
function runs(points, name) {
  const all = [];
  for (const point of points.filter((point) => point.v[name])) {
    if (point.t - (all.at(-1)?.at(-1).t ?? 0) > gap) all.push([]);
    all.at(-1).push(point);
  }
  return all;
}

const redraw = () => latest && drawCharts(...latest);

for (const chart of charts) {
  chart.values = html("span", "bar");
  chart.plot = svg("svg", { role: "img", "aria-label": `${chart.title} over time` });
  chart.plot.addEventListener("pointermove", (event) => {
    const box = chart.plot.getBoundingClientRect();
    pointed = Math.max((event.clientX - box.left - left) / (box.width - left), 0);
    redraw();
  });
  chart.plot.addEventListener("pointerleave", () => {
    pointed = undefined;
    redraw();
  });
  const head = html("div", "bar", html("h3", {}, chart.title), html("span", "quiet cut", chart.unit), html("span", "spacer"), chart.values);
  byId("charts").append(html("div", "card", head, chart.plot));
}
addEventListener("resize", redraw);
