// Charts, drawn in the pixels of their element.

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

const MOST_ROWS = 100;
const STATES = new Map([
  ["dead", "bad"], ["silent", "bad"], ["hot", "wary"], ["failing", "wary"], ["low", "wary"],
  ["good", "good"], ["unknown", "faint"], ["masked", "faint"],
]);
const SEVERITY = new Map([...STATES.keys()].map((state, i) => [state, i]));
const isFaulty = ({ state }) => SEVERITY.get(state) < SEVERITY.get("good");
const byState = (a, b) => SEVERITY.get(a.state) - SEVERITY.get(b.state);

/** From an object of columns. */
const rowsOf = (columns) =>
  columns.name.map((_, i) => Object.fromEntries(Object.entries(columns).map(([key, column]) => [key, column[i]])));

/** Links or modules by the thousand: a map with a cell for each, and a table of those that matter most. */
class Overview {
  /** `kind` gives a row's group on the map, its load and its cells in the table, and the orders of the table. */
  constructor(card, kind) {
    Object.assign(this, { card, kind, rows: [], places: new Map(), pitch: 1 });
    [this.map, this.search, this.order] = ["canvas", "input", "select"].map((tag) => card.querySelector(tag));
    this.order.append(...Object.keys(kind.orders).map((name) => element("option", "", name)));
    for (const control of [this.search, this.order]) control.addEventListener("input", () => this.list());
    this.map.addEventListener("mousemove", (event) => {
      const row = this.rowAt(event);
      this.map.title = row ? [row.name, row.state, ...kind.cells(row)].filter(Boolean).join(" · ") : "";
    });
    this.map.addEventListener("click", (event) => {
      this.search.value = this.rowAt(event)?.name ?? "";
      this.list();
    });
  }

  rowAt({ offsetX, offsetY }) {
    return this.places.get(`${Math.floor(offsetX / this.pitch)} ${Math.floor(offsetY / this.pitch)}`);
  }

  show(rows, note) {
    this.rows = rows;
    this.card.hidden = rows.length === 0;
    if (this.card.hidden) return;
    const counts = [...STATES.keys()].map((state) => [state, rows.filter((row) => row.state === state).length]);
    const tally = counts.filter(([, count]) => count > 0);
    fill(this.card.querySelector(".tally"), tally.map(([state, count]) =>
      element("span", `dot ${STATES.get(state)}`, `${whole(count)} ${state}`)));
    write(this.card.querySelector("h2 span"), note);
    this.draw();
    this.list();
  }

  /** Each group begins a line. Good cells are the darker, the more load they have. */
  draw() {
    const width = this.map.clientWidth;
    const pitch = (this.pitch = Math.max(5, Math.min(20, Math.floor(Math.sqrt((width * 150) / this.rows.length)))));
    let [x, y] = [0, 0];
    const cells = this.rows.map((row, i) => {
      const isNewGroup = i > 0 && this.kind.group(row) !== this.kind.group(this.rows[i - 1]);
      if (isNewGroup || (x + 1) * pitch > width) [x, y] = [0, y + (isNewGroup ? 2 : 1)];
      return [x++, y, row];
    });
    this.places = new Map(cells.map(([column, line, row]) => [`${column} ${line}`, row]));
    [this.map.width, this.map.height] = [width * devicePixelRatio, (y + 1) * pitch * devicePixelRatio];
    this.map.style.height = `${(y + 1) * pitch}px`;
    const pen = this.map.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(this.map);
    const colours = new Map([...STATES].map(([state, mood]) => [state, style.getPropertyValue(`--${mood}`)]));
    const loads = this.rows.map(this.kind.load).sort((a, b) => a - b);
    const high = loads[Math.floor(0.95 * loads.length)] || 1;
    for (const [column, line, row] of cells) {
      pen.fillStyle = colours.get(row.state);
      pen.globalAlpha = isFaulty(row) ? 1 : 0.1 + 0.45 * Math.sqrt(Math.min(this.kind.load(row) / high, 1));
      const size = isFaulty(row) ? pitch : pitch - 1;
      pen.fillRect(column * pitch, line * pitch, size, size);
    }
  }

  list() {
    const wanted = this.search.value.trim().toLowerCase();
    const found = this.rows.filter(({ name }) => name.includes(wanted)).sort(this.kind.orders[this.order.value]);
    const lines = found.slice(0, MOST_ROWS).map((each) =>
      row("", cell("", each.name), cell(`dot ${STATES.get(each.state)}`, each.state),
        ...this.kind.cells(each).map((text) => cell("number", text))));
    fill(this.card.querySelector("tbody"), lines);
    write(this.card.querySelector(".shown"), `${whole(lines.length)} of ${whole(this.rows.length)}`);
  }
}
