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
    this.start = this.warp(this.from);
    this.slope = (last - first) / (this.warp(this.to) - this.start);
  }

  warp(value) { return this.log ? Math.log(value) : value; }
  pixel(value) { return this.first + (this.warp(value) - this.start) * this.slope; }

  /** Of a linear axis; the nearest end for a pixel beyond it. */
  value(pixel) { return Math.min(Math.max(this.start + (pixel - this.first) / this.slope, this.from), this.to); }

  /** Round values, at least `gap` pixels apart, with their labels. */
  ticks(gap) {
    const values = [];
    if (this.log) {
      const factors = Math.abs(this.slope) * Math.LN2 > 0.6 * gap ? [1, 2, 5] : [1];
      for (let power = Math.floor(Math.log10(this.from)); 10 ** power <= this.to; ++power) {
        values.push(...factors.map((factor) => Number(`${factor}e${power}`)));
      }
      return values.filter((value) => value >= this.from && value <= this.to).map((value) => [value, `${value}`]);
    }
    const least = Math.max(gap / Math.abs(this.slope), this.whole ? 1 : 0);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
    const decimals = Math.min(Math.max(0, -Math.floor(Math.log10(step) + 1e-9)), 20);
    const lowest = Math.ceil(this.from / step - 1e-9);
    for (let i = 0; i < 100 && (lowest + i) * step <= this.to + step * 1e-9; ++i) values.push((lowest + i) * step);
    return values.map((value) => [value, value.toFixed(decimals).replace("-", "−")]);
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
