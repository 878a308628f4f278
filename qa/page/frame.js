// A canvas with axes, for the plots and the event display.

// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS = {
  blue: "#0072b2", orange: "#e69f00", vermilion: "#d55e00", green: "#009e73",
  ink: "#1d2733", muted: "#56626f", axis: "#9aa5b1", grid: "#e9edf1",
};
const FONT = "12px system-ui, sans-serif";

/** An element with text or other elements in it. Text never becomes markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const byId = (id) => document.getElementById(id);

/** Clears a canvas, and gives a pen that counts in CSS pixels. */
function penFor(canvas) {
  const density = window.devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * density);
  canvas.height = Math.round(canvas.clientHeight * density);
  const pen = canvas.getContext("2d");
  pen.scale(density, density);
  pen.font = FONT;
  return pen;
}

function strokeLine(pen, ...points) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.stroke();
}

/** Maps the values of an axis {label, from, to, log, whole, bare} to the pixels from `first` to `last`. */
class Scale {
  constructor(axis, first, last) {
    Object.assign(this, axis, { first, last });
    this.pixel = (axis.log ? d3.scale.log() : d3.scale.linear()).domain([axis.from, axis.to]).range([first, last]);
    /** The nearest end for a pixel beyond the axis. */
    this.value = this.pixel.copy().clamp(true).invert;
    /** Of a linear axis, in pixels for each unit. */
    this.slope = (last - first) / (axis.to - axis.from);
  }

  /** Round values, about `gap` pixels apart or more, with their labels. */
  ticks(gap) {
    // D3 may give half as many ticks again as it is asked for.
    const count = Math.max(2, Math.abs(this.last - this.first) / (1.5 * gap));
    const values = this.pixel.ticks(count).filter((value) => !this.whole || Number.isInteger(value));
    if (this.log) {
      const digits = Math.abs(this.pixel(2) - this.pixel(1)) > 0.6 * gap ? /^[125]e/ : /^1e/;
      return values.filter((value) => digits.test(value.toExponential(0))).map((v) => [v, `${Number(v.toPrecision(1))}`]);
    }
    const format = this.pixel.tickFormat(count, this.whole ? ".0f" : "f");
    return values.map((value) => [value, format(value).replace("-", "−")]);
  }
}

/** Draws a grid and two labelled axes. */
class Frame {
  constructor(canvas, xAxis, yAxis, top = 8) {
    const pen = (this.pen = penFor(canvas));
    const widthOf = (ticks) => Math.max(0, ...ticks.map(([, text]) => pen.measureText(text).width));
    this.top = top;
    this.bottom = canvas.clientHeight - 38;
    this.y = new Scale(yAxis, this.bottom, this.top);
    const yTicks = yAxis.bare ? [] : this.y.ticks(24);
    this.left = Math.ceil(widthOf(yTicks)) + 27;
    this.right = Math.max(canvas.clientWidth - 14, this.left + 1);
    this.x = new Scale(xAxis, this.left, this.right);
    const xTicks = this.x.ticks(Math.max(40, widthOf(this.x.ticks(40)) + 16));

    const crisp = (pixel) => Math.round(pixel) + 0.5;
    pen.strokeStyle = COLOURS.grid;
    pen.fillStyle = COLOURS.muted;
    pen.textBaseline = "middle";
    pen.textAlign = "right";
    for (const [value, text] of yTicks) {
      const y = crisp(this.y.pixel(value));
      strokeLine(pen, [this.left, y], [this.right, y]);
      pen.fillText(text, this.left - 5, y);
    }
    pen.textAlign = "center";
    for (const [value, text] of xTicks) {
      const x = crisp(this.x.pixel(value));
      strokeLine(pen, [x, this.top], [x, this.bottom + 3]);
      const half = pen.measureText(text).width / 2;
      pen.fillText(text, Math.min(Math.max(x, half), canvas.clientWidth - half), this.bottom + 12);
    }
    pen.strokeStyle = COLOURS.axis;
    const corner = [crisp(this.left), crisp(this.bottom)];
    strokeLine(pen, [corner[0], this.top], corner, [this.right, corner[1]]);
    pen.fillStyle = COLOURS.ink;
    pen.fillText(xAxis.label, (this.left + this.right) / 2, this.bottom + 29);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(yAxis.label, -(this.top + this.bottom) / 2, 8);
    pen.restore();
  }

  /** Runs `draw(pen)` without letting it leave the axes. */
  inside(draw) {
    const pen = this.pen;
    pen.save();
    pen.beginPath();
    pen.rect(this.left, this.top, this.right - this.left, this.bottom - this.top);
    pen.clip();
    draw(pen);
    pen.restore();
  }
}
