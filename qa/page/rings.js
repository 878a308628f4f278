// Draws a Picture of report.hpp. A mark is [x, y] or [x, y, a, b, phi].

const dot = (pen, x, y) => pen.fillRect(x - 1.5, y - 1.5, 3, 3);

function outline(pen, x, y, a = 5, b = 5, phi = 0) {
  pen.beginPath();
  pen.ellipse(x, y, a, b, -phi, 0, 2 * Math.PI);
  pen.stroke();
}

function plus(pen, x, y) {
  strokeLine(pen, [x - 5, y], [x + 5, y]);
  strokeLine(pen, [x, y - 5], [x, y + 5]);
}

function cross(pen, x, y) {
  strokeLine(pen, [x - 4, y - 4], [x + 4, y + 4]);
  strokeLine(pen, [x - 4, y + 4], [x + 4, y - 4]);
}

/** From the bottom up. */
const RING_LAYERS = {
  true: { label: "true rings, found", colour: "#d3dce5", width: 6, draw: outline },
  lost: { label: "true rings, lost", colour: "#f7d58a", width: 6, draw: outline },
  found: { label: "found rings", colour: COLOURS.blue, width: 1.3, draw: outline },
  fake: { label: "fake rings", colour: COLOURS.vermilion, width: 1.3, dash: [4, 3], draw: outline },
  noise: { label: "noise", colour: COLOURS.axis, draw: dot },
  hit: { label: "hits", colour: COLOURS.ink, draw: dot },
  own: { label: "with its own track", colour: COLOURS.green, width: 2, draw: plus },
  other: { label: "with another's track", colour: COLOURS.vermilion, width: 1.3, draw: cross },
};

function drawRings(canvas, picture) {
  const LEGEND_LINE = 18;
  const axis = (name) => ({ label: `${name} (cm)`, from: picture[name][0], to: picture[name][1] });
  const layers = Object.entries(RING_LAYERS).map(([name, layer]) => ({ ...layer, marks: picture.marks[name] ?? [] }));

  let [x, y] = [0, LEGEND_LINE / 2];
  const ruler = penFor(canvas);
  for (const layer of layers) {
    layer.text = `${layer.label} (${layer.marks.length})`;
    const width = ruler.measureText(layer.text).width + 34;
    if (x > 0 && x + width > canvas.clientWidth) [x, y] = [0, y + LEGEND_LINE];
    layer.place = [x + 9, y];
    x += width;
  }

  // The height follows the width, so that circles are round.
  const top = y + LEGEND_LINE;
  const trial = new Frame(canvas, axis("x"), axis("y"), top);
  const margins = canvas.clientHeight - (trial.bottom - trial.top);
  canvas.style.height = `${margins + trial.x.slope * (picture.y[1] - picture.y[0])}px`;
  const frame = new Frame(canvas, axis("x"), axis("y"), top);

  const pen = frame.pen;
  pen.textAlign = "left";
  for (const { colour, width = 1, dash = [], draw, marks, text, place } of layers) {
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: width });
    pen.setLineDash(dash);
    frame.inside(() => {
      for (const [x, y, a, b, phi] of marks) {
        draw(pen, frame.x.pixel(x), frame.y.pixel(y), a * frame.x.slope, b * frame.x.slope, phi);
      }
    });
    draw(pen, ...place);
    pen.fillStyle = COLOURS.ink;
    pen.fillText(text, place[0] + 12, place[1]);
  }
}
