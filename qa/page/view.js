// One projection of the event display.

const LEAST_DRAG_PIXELS = 4;
/** Fake hits stand this many pixels beside their sensor, where the true ones do not hide them. */
const FAKE_OFFSET = 4;

/** Calls `done(first, last)` with the ends of a drag or click, each as [x, y], and `moved` on the way. */
function onDrag(canvas, moved, done) {
  let first = null;
  const place = (event) => [event.offsetX, event.offsetY];
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    first = place(event);
    if (event.isTrusted) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => moved(first, place(event)));
  canvas.addEventListener("pointercancel", () => (first = null));
  canvas.addEventListener("pointerup", (event) => {
    if (first) done(first, place(event));
    first = null;
  });
}

const ascending = (values) => values.sort((a, b) => a - b);

function distanceToSegment([x, y], [x0, y0], [x1, y1]) {
  const along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
  const share = Math.min(Math.max(along, 0), 1);
  return Math.hypot(x0 + share * (x1 - x0) - x, y0 + share * (y1 - y0) - y);
}

function setStroke(pen, { colour, width, dash }) {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.setLineDash(dash);
}

/** One coordinate against z. It keeps a copy of its picture, so that pointing costs no new drawing. */
class View {
  constructor(display, coordinate) {
    this.display = display;
    this.coordinate = coordinate;
    this.canvas = byId(`view-${coordinate}`);
    this.zoom = null;
    onDrag(this.canvas, (first, last) => (first ? this.showBox(first, last) : display.point(this.pathNear(last))),
      (first, last) => this.zoomTo(first, last));
    this.canvas.addEventListener("pointerleave", () => display.point(null));
    this.canvas.addEventListener("dblclick", () => {
      this.zoom = null;
      this.draw();
    });
  }

  wholeArea() {
    const { data, from, to } = this.display;
    const [first, last] = [data.startZ, data.stations.at(-1).z];
    const z = [first - 0.02 * (last - first), last + 0.04 * (last - first)];
    if (this.coordinate === "t") return [z, [from, to]];
    const half = 1.04 * Math.max(...data.stations.flatMap((station) => station.halfSize));
    return [z, [-half, half]];
  }

  /** A pixel hit has no time of its own, so the view of time leaves it out. */
  shows(hit) { return this.coordinate !== "t" || this.display.scene.hits.halfFrame[hit] === 0; }

  place(hit) {
    const hits = this.display.scene.hits;
    return [this.frame.x.pixel(hits.z[hit]), this.frame.y.pixel(hits[this.coordinate][hit])];
  }

  placesOf(path) { return Array.from(path.hits).filter((hit) => this.shows(hit)).map((hit) => this.place(hit)); }

  draw() {
    const [z, up] = this.zoom ?? this.wholeArea();
    const label = this.coordinate === "t" ? this.display.timeLabel : `${this.coordinate} (cm)`;
    this.frame = new Frame(this.canvas, { label: "z (cm)", from: z[0], to: z[1] }, { label, from: up[0], to: up[1] });
    this.frame.inside((pen) => {
      this.drawDetector(pen);
      for (const { layer, items } of this.display.visible()) {
        if ("kind" in layer) this.drawPaths(pen, layer, items);
        else this.drawHits(pen, layer, items);
      }
    });
    this.picture = this.frame.pen.getImageData(0, 0, this.canvas.width || 1, this.canvas.height || 1);
  }

  drawDetector(pen) {
    const { data, collisions, from, to } = this.display;
    const { x, y } = this.frame;
    const axis = "xy".indexOf(this.coordinate);
    pen.strokeStyle = "#d3d9e0";
    pen.lineWidth = 2;
    for (const station of data.stations) {
      const ends = axis < 0 ? [from, to] : [-station.halfSize[axis], station.halfSize[axis]];
      strokeLine(pen, ...ends.map((end) => [x.pixel(station.z), y.pixel(end)]));
    }
    pen.fillStyle = COLOURS.ink;
    for (const mark of axis < 0 ? collisions.map(({ t }) => t) : data.target?.slice(axis, axis + 1) ?? []) {
      const [left, middle] = [x.pixel(data.target?.[2] ?? data.startZ), y.pixel(mark)];
      pen.beginPath();
      for (const [right, down] of [[4, 0], [-3, 4], [-3, -4]]) pen.lineTo(left + right, middle + down);
      pen.fill();
    }
  }

  drawHits(pen, layer, hits) {
    pen.fillStyle = layer.colour;
    pen.globalAlpha = 0.8;
    const shift = layer.isFake * FAKE_OFFSET - layer.size / 2;
    // A long range puts hundreds of hits on one pixel, and drawing takes most of the time.
    const { left, right, top, bottom } = this.frame;
    const taken = new Uint8Array((right + 1) * (bottom + 1));
    for (const hit of hits) {
      const [x, y] = this.place(hit);
      const pixel = Math.floor(y) * (right + 1) + Math.floor(x);
      if (!this.shows(hit) || x < left || x > right || y < top || y > bottom || taken[pixel]) continue;
      taken[pixel] = 1;
      pen.fillRect(x + shift, y - layer.size / 2, layer.size, layer.size);
    }
  }

  drawPaths(pen, layer, paths) {
    setStroke(pen, layer);
    // Lines get lighter in a crowd, so that it shows its shape and what lies below.
    const lightness = Math.min(6 / Math.sqrt(paths.length), 1);
    pen.lineWidth = Math.max(layer.width * lightness, 0.9);
    pen.globalAlpha = layer.common ? Math.max(0.8 * lightness, 0.06) : Math.max(lightness, 0.4);
    for (const path of paths) strokeLine(pen, ...this.placesOf(path));
  }

  /** Restores the picture, with one path or none standing out. */
  highlight(path) {
    this.frame.pen.putImageData(this.picture, 0, 0);
    if (!path) return;
    this.frame.inside((pen) => {
      for (const [colour, width] of [["#fff", 6], [COLOURS.ink, 2.5]]) {
        setStroke(pen, { colour, width, dash: [] });
        strokeLine(pen, ...this.placesOf(path));
      }
    });
  }

  pathNear(pointer) {
    let [nearest, least] = [null, 5];
    for (const { layer, items } of this.display.visible()) {
      if (!("kind" in layer)) continue;
      for (const path of items) {
        const places = this.placesOf(path);
        for (let i = 1; i < places.length; ++i) {
          // The rare kinds win a close call, or they could not be picked from a crowd.
          const distance = distanceToSegment(pointer, places[i - 1], places[i]) - (layer.common ? 0 : 2);
          if (distance < least) [nearest, least] = [path, distance];
        }
      }
    }
    return nearest;
  }

  showBox([x0, y0], [x1, y1]) {
    this.highlight(null);
    this.frame.inside((pen) => {
      pen.fillStyle = `${COLOURS.blue}33`;
      pen.fillRect(x0, y0, x1 - x0, y1 - y0);
    });
  }

  zoomTo([x0, y0], [x1, y1]) {
    const { x, y } = this.frame;
    const zoom = [ascending([x.value(x0), x.value(x1)]), ascending([y.value(y0), y.value(y1)])];
    const isDrag = Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) >= LEAST_DRAG_PIXELS;
    if (isDrag && zoom.every(([from, to]) => to - from > this.display.data.lengthStep)) this.zoom = zoom;
    this.draw();
  }
}
