// Charts in SVG, drawn in the pixels of their element.

function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Axes for x in [from, to] and y from zero to beyond `most`, and what is drawn between them. */
class Chart {
  constructor(svg, from, to, most, whole = false) {
    const { width, height } = svg.getBoundingClientRect();
    [this.left, this.right, this.top, this.bottom] = [42, width - 12, 14, height - 20];
    const count = Math.max(3, (this.bottom - this.top) / 40);
    this.x = d3.scale.linear().domain([from, to]).range([this.left, this.right]);
    this.y = d3.scale.linear().domain([0, most || 1]).range([this.bottom, this.top]).nice(count);
    const ticks = this.y.ticks(count).filter((value) => !whole || Number.isInteger(value));
    this.shapes = ticks.flatMap((value) => [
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
    const pixels = points.map(([x, y]) => [this.x(x), this.y(y)]);
    this.shapes.push(
      shape("path", { class: "area", d: d3.svg.area().y0(this.bottom)(pixels) }),
      shape("path", { class: "curve", d: d3.svg.line()(pixels) }),
    );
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
  for (const time of d3.range(step * Math.ceil(from / step), to + 1e-3, step)) chart.label(time, clock(Math.max(time, 0)));
  chart.curve(points);
  fill(svg, chart.shapes);
}

function histogramChart(svg, from, to, counts) {
  const chart = new Chart(svg, from, to, Math.max(...counts), true);
  const format = chart.x.tickFormat(chart.room(72));
  for (const value of chart.x.ticks(chart.room(72))) chart.label(value, format(value));
  const edge = (bin) => from + ((to - from) * bin) / counts.length;
  chart.curve(counts.flatMap((count, bin) => [[edge(bin), count], [edge(bin + 1), count]]));
  return chart;
}

function drawMasses(svg, { least_gev: from, most_gev: to, mass_gev: mass, counts }) {
  if (!(to > from)) return fill(svg, []);
  const chart = histogramChart(svg, from, to, counts);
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
  const chart = new Chart(svg, -0.5, Math.max(stations.length, 1) - 0.5, most, true);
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
