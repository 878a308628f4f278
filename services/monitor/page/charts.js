// Charts in SVG, drawn in the pixels of their element.

function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** The least of 1, 2, 5, 10, 20, ... times a power of ten that is at least `least`. */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= least * (1 - 1e-9));
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-3);
  return Array.from({ length: Math.floor(to / step + 1e-3) - first + 1 }, (_, i) => (first + i) * step);
}

/** Axes for x in [from, to] and y from zero to beyond `most`, and what is drawn between them. */
class Chart {
  constructor(svg, from, to, most, leastStep = 0) {
    const { width, height } = svg.getBoundingClientRect();
    [this.left, this.right, this.top, this.bottom] = [42, width - 12, 14, height - 20];
    const step = Math.max(roundStep((most || 1) / Math.max(4, (this.bottom - this.top) / 30)), leastStep);
    const ceiling = step * Math.ceil((most || 1) / step);
    this.x = (value) => this.left + ((value - from) / (to - from)) * (this.right - this.left);
    this.y = (value) => this.bottom - (value / ceiling) * (this.bottom - this.top);
    this.shapes = multiples(step, 0, ceiling).flatMap((value) => [
      shape("line", { class: "grid", x1: this.left, x2: this.right, y1: this.y(value), y2: this.y(value) }),
      shape("text", { x: this.left - 6, y: this.y(value) + 4, "text-anchor": "end" }, brief(value)),
    ]);
  }

  /** How many labels of so many pixels fit along x. */
  room(pixels) {
    return Math.max(1, (this.right - this.left) / pixels);
  }

  label(value, text) {
    this.shapes.push(shape("text", { x: this.x(value), y: this.bottom + 15, "text-anchor": "middle" }, text));
  }

  curve(points) {
    if (points.length < 2) return;
    const d = `M${points.map(([x, y]) => `${this.x(x).toFixed(1)} ${this.y(y).toFixed(1)}`).join("L")}`;
    const floor = `V${this.bottom}H${this.x(points[0][0])}Z`;
    this.shapes.push(shape("path", { class: "area", d: d + floor }), shape("path", { class: "curve", d }));
  }
}

/** For each time but the first, the mean slope of `totals` over the `reach` before it. */
function slopes(seconds, totals, reach) {
  const points = [];
  for (let first = 0, last = 1; last < seconds.length; ++last) {
    while (seconds[last] - seconds[first + 1] >= reach) ++first;
    points.push([seconds[last], (totals[last] - totals[first]) / (seconds[last] - seconds[first])]);
  }
  return points;
}

/** Results come a slice at a time. One running mean would turn each into a step, so the curve is a mean of those. */
function drawRate(svg, seconds, totals) {
  const from = seconds[0] ?? 0;
  const to = Math.max(seconds.at(-1) ?? 0, from + 10);
  const reach = Math.max(3, (to - from) / 20);
  const smoothed = [0];
  slopes(seconds, totals, reach).forEach(([time, rate], i) => smoothed.push(smoothed[i] + rate * (time - seconds[i])));
  const points = slopes(seconds, smoothed, reach);
  const chart = new Chart(svg, from, to, Math.max(0, ...points.map(([, rate]) => rate)));
  const step = [2, 5, 10, 15, 30, 60, 120, 300].find((each) => (to - from) / each <= chart.room(50)) ?? 600;
  for (const time of multiples(step, from, to)) chart.label(time, clock(Math.max(time, 0)));
  chart.curve(points);
  fill(svg, chart.shapes);
}

function drawMasses(svg, { least_gev: from, most_gev: to, mass_gev: mass, counts }) {
  if (!(to > from)) return fill(svg, []);
  const chart = new Chart(svg, from, to, Math.max(...counts), 1);
  const step = roundStep((to - from) / chart.room(48));
  const digits = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  for (const value of multiples(step, from, to)) chart.label(value, value.toFixed(digits));
  const edge = (bin) => from + ((to - from) * bin) / counts.length;
  chart.curve(counts.flatMap((count, bin) => [[edge(bin), count], [edge(bin + 1), count]]));
  const x = chart.x(Math.min(Math.max(mass, from), to));
  if (mass >= from && mass <= to) {
    chart.shapes.push(shape("line", { class: "mark", x1: x, x2: x, y1: chart.top, y2: chart.bottom }));
  }
  const anchor = mass > from ? "middle" : "start";
  chart.shapes.push(shape("text", { x, y: chart.top - 4, "text-anchor": anchor }, `${Number(mass.toFixed(4))} GeV`));
  fill(svg, chart.shapes);
}

function drawStations(svg, stations) {
  const most = Math.max(0, ...stations.map(({ hits }) => hits));
  const chart = new Chart(svg, -0.5, Math.max(stations.length, 1) - 0.5, most, 1);
  const every = Math.ceil(stations.length / chart.room(20));
  stations.forEach(({ hits, masked }, station) => {
    const [x, y] = [chart.x(station - 0.36), chart.y(hits)];
    const tip = shape("title", {}, `Station ${station}: ${counted(hits, "hit")}${masked ? ", masked" : ""}`);
    const size = { width: Math.max(0, chart.x(station + 0.36) - x), height: chart.bottom - y };
    chart.shapes.push(shape("rect", { class: masked ? "bar masked" : "bar", x, y, ...size }, tip));
    if (station % every === 0) chart.label(station, station);
  });
  fill(svg, chart.shapes);
}
