// Draws a Plot of report.hpp. A bin is [value] or [value, low, high], with null for what is unknown.

const POINT_COLOURS = [COLOURS.blue, COLOURS.vermilion, COLOURS.green];
const BAR_COLOURS = ["#3d94c6", COLOURS.orange];

function drawMarker(pen, order, x, y) {
  pen.beginPath();
  if (order === 1) pen.rect(x - 2.5, y - 2.5, 5, 5);
  else pen.arc(x, y, 2.5, 0, 2 * Math.PI);
  pen.fillStyle = order === 0 ? pen.strokeStyle : "#fff";
  pen.fill();
  pen.stroke();
}

function valueAxis(plot) {
  if (plot.yEdges.length > 0) return { label: plot.yLabel, from: plot.yEdges[0], to: plot.yEdges.at(-1) };
  const stacked = plot.series.filter((series) => series.style === "stacked");
  const values = plot.series.flatMap((series) => series.bins.flat()).filter((value) => value !== null);
  if (stacked.length > 0) {
    values.push(...stacked[0].bins.map((_, bin) => stacked.reduce((sum, series) => sum + series.bins[bin][0], 0)));
  }
  const label = plot.yLabel;
  if (plot.isPercentage) return { label, from: Math.floor(Math.min(90, ...values) / 5) * 5, to: 100 };
  const from = 1.1 * Math.min(0, ...values);
  const to = 1.1 * Math.max(0, ...values);
  return { label, from, to: to > from ? to : 1, whole: stacked.length > 0 };
}

/** For each style of series: how to draw it, and its key in the legend. */
const STYLES = {
  points: {
    draw(pen, frame, spans, series, order) {
      pen.strokeStyle = POINT_COLOURS[order];
      series.bins.forEach(([value, low, high], bin) => {
        if (value === null) return;
        const [left, right] = spans[bin];
        const [x, y] = [(left + right) / 2, frame.y.pixel(value)];
        strokeLine(pen, [left, y], [right, y]);
        if (low !== null) strokeLine(pen, [x, frame.y.pixel(low)], [x, frame.y.pixel(high)]);
        drawMarker(pen, order, x, y);
      });
    },
    key(pen, order, x, y) {
      pen.strokeStyle = POINT_COLOURS[order];
      drawMarker(pen, order, x, y);
    },
  },
  stacked: {
    draw(pen, frame, spans, series, order, heights) {
      pen.fillStyle = BAR_COLOURS[order];
      series.bins.forEach(([count], bin) => {
        const [left, right] = spans[bin].map(Math.round);
        const bottom = frame.y.pixel(heights[bin]);
        heights[bin] += count;
        pen.fillRect(left, bottom, right - left, frame.y.pixel(heights[bin]) - bottom);
      });
    },
    key(pen, order, x, y) {
      pen.fillStyle = BAR_COLOURS[order];
      pen.fillRect(x - 5, y - 5, 10, 10);
    },
  },
  curve: {
    draw(pen, frame, spans, series) {
      pen.strokeStyle = COLOURS.ink;
      const middle = (bin) => (spans[bin][0] + spans[bin][1]) / 2;
      strokeLine(pen, ...series.bins.map(([value], bin) => [middle(bin), frame.y.pixel(value)]));
    },
    key(pen, order, x, y) {
      pen.strokeStyle = COLOURS.ink;
      strokeLine(pen, [x - 7, y], [x + 5, y]);
    },
  },
  density: {
    draw(pen, frame, spans, series, order, heights, plot) {
      const rows = series.bins.length / spans.length;
      const most = Math.max(...series.bins.flat());
      const edge = (row) => Math.round(frame.bottom + ((frame.top - frame.bottom) * row) / rows);
      series.bins.forEach(([count], cell) => {
        if (count === 0) return;
        const [left, right] = spans[Math.floor(cell / rows)].map(Math.round);
        const row = cell % rows;
        const depth = plot.isPercentage ? count / 100 : Math.log(count) / Math.log(most + 1);
        pen.fillStyle = `hsl(205 85% ${(plot.isPercentage ? 92 : 75) * (1 - depth) + 12 * depth}%)`;
        pen.fillRect(left, edge(row), right - left, edge(row + 1) - edge(row));
      });
    },
  },
};

function drawLegend(frame, plot) {
  const pen = frame.pen;
  let x = frame.right;
  pen.textAlign = "right";
  for (const [order, series] of [...plot.series.entries()].reverse()) {
    pen.fillStyle = COLOURS.ink;
    pen.fillText(series.name, x, 8);
    x -= pen.measureText(series.name).width + 10;
    STYLES[series.style].key(pen, order, x, 8);
    x -= 18;
  }
}

function drawPlot(canvas, plot) {
  const hasLegend = plot.series.length > 1;
  const xAxis = { label: plot.xLabel, from: plot.edges[0], to: plot.edges.at(-1), log: plot.logX };
  // Bins that are centred on whole numbers count something.
  xAxis.whole = plot.edges.every((edge) => Math.abs((edge % 1) - 0.5) < 1e-9);
  const frame = new Frame(canvas, xAxis, valueAxis(plot), hasLegend ? 22 : 8);
  const spans = plot.edges.slice(1).map((edge, bin) => [frame.x.pixel(plot.edges[bin]), frame.x.pixel(edge)]);
  const heights = spans.map(() => 0);
  frame.pen.lineWidth = 1.3;
  const entries = [...plot.series.entries()];
  // Among sets of points, the first is the one to be seen.
  if (plot.series.every((series) => series.style === "points")) entries.reverse();
  for (const [order, series] of entries) STYLES[series.style].draw(frame.pen, frame, spans, series, order, heights, plot);
  if (hasLegend) drawLegend(frame, plot);
  const isFilled = (series) => series.bins.some(([value]) => (series.style === "points" ? value !== null : value > 0));
  if (plot.series.some(isFilled)) return;
  frame.pen.textAlign = "center";
  frame.pen.fillStyle = COLOURS.muted;
  frame.pen.fillText("too few entries", (frame.left + frame.right) / 2, (frame.top + frame.bottom) / 2);
}
