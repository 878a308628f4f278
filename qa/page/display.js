// The event display: a time line that chooses a range, and three views of that range.

/** In the order of drawing. `kind` is a PathKind of display.hpp. Without truth, only those with a `plainName` show. */
const LAYERS = [
  { name: "fake hits", plainName: "other hits", isFake: 1, colour: COLOURS.orange, size: 3 },
  { name: "tracks", plainName: "tracks", one: "Track", kind: 0, colour: COLOURS.blue, width: 0.9, dash: [], common: true },
  { name: "short tracks", one: "Short track", kind: 3, colour: COLOURS.muted, width: 1, dash: [1.5, 2.5] },
  { name: "true hits", plainName: "hits of tracks", isFake: 0, colour: COLOURS.ink, size: 2 },
  { name: "lost particles", one: "Lost particle", kind: 2, colour: COLOURS.green, width: 2, dash: [6, 3] },
  { name: "ghosts", one: "Ghost", kind: 1, colour: COLOURS.vermilion, width: 2, dash: [] },
];
const LEGEND_ORDER = [3, 0, 1, 5, 4, 2];
const BEFORE_COLLISION_NS = 15;
const AFTER_COLLISION_NS = 25;
const SHORTEST_RANGE_NS = 1;

class EventDisplay {
  constructor(data) {
    this.data = data;
    this.scene = new Scene(data);
    this.timeLabel = data.epoch === "0" ? "t (ns)" : `t − ${data.epoch} (ns)`;
    this.views = ["x", "y", "t"].map((coordinate) => new View(this, coordinate));
    const shown = data.hasTruth ? LAYERS : LAYERS.map((layer) => ({ ...layer, name: layer.plainName }));
    this.layers = shown.map((layer) => ({ layer, items: [], ...this.legendEntry(layer) }));
    const legend = LEGEND_ORDER.map((i) => this.layers[i]).filter(({ layer }) => layer.name);
    byId("layers").append(...legend.map(({ label }) => label), element("span", "", "▶ target, collisions"));
    byId("limit").textContent = data.limit;
    byId("limit").hidden = data.limit === "";
    if (this.scene.halfFrame > 0) {
      byId("hint").append(" Pixel hits show for their whole frame, and not in the view of time.");
    }
    this.hint = byId("hint").textContent;
    this.connectControls();
    this.connectTimeline();

    // It opens on a collision of middling size, or on the range that the address names as #from=...&to=...
    const address = new URLSearchParams(location.hash.slice(1));
    const named = ["from", "to"].map((key) => parseFloat(address.get(key)));
    const bySize = this.scene.collisions.filter(({ findable }) => findable > 0).sort((a, b) => a.findable - b.findable);
    if (named.every(Number.isFinite) && named[0] < named[1]) this.choose(...named);
    else if (bySize.length > 0) this.chooseCollision(bySize[bySize.length >> 1]);
    else this.choose(data.begin, data.end);
  }

  legendEntry(layer) {
    const box = Object.assign(element("input"), { type: "checkbox", checked: true });
    box.addEventListener("change", () => this.draw());
    const [key, count] = [element("canvas"), element("span", "count")];
    return { box, key, count, label: element("label", "", box, key, count) };
  }

  connectControls() {
    const stretch = (factor) => this.centreOn((this.from + this.to) / 2, factor * (this.to - this.from));
    byId("previous").addEventListener("click", () => this.chooseCollision(this.previous));
    byId("next").addEventListener("click", () => this.chooseCollision(this.next));
    byId("narrower").addEventListener("click", () => stretch(0.5));
    byId("wider").addEventListener("click", () => stretch(2));
    // An end that passes the other takes it along, so that they can be typed in either order.
    byId("from").addEventListener("change", ({ target: { valueAsNumber: from } }) =>
      this.choose(from, from < this.to ? this.to : from + this.to - this.from));
    byId("to").addEventListener("change", ({ target: { valueAsNumber: to } }) =>
      this.choose(to > this.from ? this.from : to + this.from - this.to, to));
  }

  connectTimeline() {
    const timesOf = (first, last) => ascending([first, last].map(([x]) => this.timeline.x.value(x)));
    onDrag(byId("timeline"), (first, last) => first && this.drawTimeline(...timesOf(first, last)), (first, last) => {
      const [from, to] = timesOf(first, last);
      const isNear = (pixel) => Math.abs(pixel - last[0]) < LEAST_DRAG_PIXELS;
      // One pixel may span more than a collision, so a click takes the largest one near it.
      const near = this.scene.collisions.filter(({ t }) => isNear(this.timeline.x.pixel(t)));
      if (!isNear(first[0])) this.choose(from, to);
      else if (near.length > 0) this.chooseCollision(near.reduce((a, b) => (b.findable > a.findable ? b : a)));
      else this.centreOn(from, this.to - this.from);
    });
  }

  centreOn(time, length) {
    const from = Math.max(Math.min(time - length / 2, this.data.end - length), this.data.begin);
    this.choose(from, Math.min(from + length, this.data.end));
  }

  chooseCollision({ t }) { this.choose(t - BEFORE_COLLISION_NS, t + AFTER_COLLISION_NS, t); }

  /** The buttons step to the collisions before and after `now`. */
  choose(from, to, now = (from + to) / 2) {
    if (Number.isFinite(from) && Number.isFinite(to)) {
      this.from = Number(from.toFixed(1));
      this.to = Number(Math.max(to, from + SHORTEST_RANGE_NS).toFixed(1));
      this.previous = this.scene.collisions.findLast(({ t }) => t < now);
      this.next = this.scene.collisions.find(({ t }) => t > now);
    }
    [byId("from").value, byId("to").value] = [this.from, this.to];
    byId("previous").disabled = !this.previous;
    byId("next").disabled = !this.next;

    const hits = this.scene.hitsBetween(this.from, this.to);
    const paths = this.scene.pathsBetween(this.from, this.to);
    for (const entry of this.layers) {
      const { kind, isFake, name } = entry.layer;
      entry.items = kind === undefined
        ? hits.filter((hit) => this.scene.hits.isFake[hit] === isFake)
        : paths.filter((path) => path.kind === kind);
      entry.count.textContent = `${name} (${entry.items.length})`;
    }
    this.collisions = this.scene.collisions.filter(({ t }) => t >= this.from && t < this.to);
    byId("status").textContent = `${this.collisions.length} collision${this.collisions.length === 1 ? "" : "s"}`;
    if (this.data.limit !== "" && (this.from < this.data.begin || this.to > this.data.end)) {
      byId("status").append("; the range reaches beyond what this page holds");
    }
    this.views.at(-1).zoom = null;
    this.draw();
  }

  visible() { return this.layers.filter(({ box }) => box.checked); }

  point(path) {
    if (path === this.pointed) return;
    this.pointed = path;
    for (const view of this.views) view.highlight(path);
    byId("hint").textContent = !path ? this.hint : [
      `${LAYERS.find(({ kind }) => kind === path.kind).one} with ${path.hits.length} hits at ${path.t.toFixed(1)} ns`,
      path.momentum > 0 && `p = ${path.momentum.toFixed(3)} GeV`,
      path.pdg !== 0 && `particle code ${path.pdg}`,
    ].filter(Boolean).join(", ");
  }

  draw() {
    this.drawTimeline(this.from, this.to);
    for (const view of this.views) view.draw();
    this.point(null);
    for (const { layer, key } of this.layers) {
      const pen = penFor(key);
      pen.fillStyle = layer.colour;
      if ("kind" in layer) {
        setStroke(pen, { ...layer, width: Math.max(layer.width, 1.5) });
        strokeLine(pen, [2, 7], [26, 7]);
      } else {
        for (const x of [4, 12, 20]) pen.fillRect(x, 5, 4, 4);
      }
    }
  }

  drawTimeline(from, to) {
    const { begin, end } = this.data;
    const { t } = this.scene.hits;
    const canvas = byId("timeline");
    const size = Math.max(canvas.clientWidth >> 1, 1);
    if (this.rates?.length !== size) {
      const firstOf = (bin) => lowerBound(t, begin + ((end - begin) * bin) / size);
      this.rates = Array.from({ length: size }, (_, bin) => firstOf(bin + 1) - firstOf(bin));
    }
    const { x, y, left, right, top, bottom } = (this.timeline = new Frame(canvas,
      { label: this.timeLabel, from: begin, to: Math.max(end, begin + 1) },
      { label: "hits", from: 0, to: Math.max(1, ...this.rates), bare: true }));
    this.timeline.inside((pen) => {
      const box = [x.pixel(from) - 2, top + 0.5, x.pixel(to) - x.pixel(from) + 4, bottom - top - 1];
      pen.fillStyle = `${COLOURS.orange}66`;
      pen.fillRect(...box);
      pen.fillStyle = COLOURS.muted;
      const step = (right - left) / size;
      this.rates.forEach((count, bin) => pen.fillRect(left + bin * step, bottom, step, y.pixel(count) - bottom));
      pen.strokeStyle = COLOURS.vermilion;
      pen.strokeRect(...box);
    });
  }
}
