// The hits, paths and collisions that display.cpp packs.

/** Zigzag varints in base64. They may pass 32 bits, so this multiplies where one would shift. */
function unpack(text) {
  const bytes = atob(text);
  const values = new Float64Array(bytes.length);
  let count = 0;
  for (let at = 0, bits = 0, weight = 1; at < bytes.length; ++at) {
    const byte = bytes.charCodeAt(at);
    bits += (byte & 127) * weight;
    weight *= 128;
    if (byte > 127) continue;
    values[count++] = bits % 2 === 0 ? bits / 2 : -(bits + 1) / 2;
    bits = 0;
    weight = 1;
  }
  return values.slice(0, count);
}

function runningSums(values) {
  let sum = 0;
  return values.map((value) => (sum += value));
}

/** The first place in a sorted list whose value is at least `value`. */
function lowerBound(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Scene {
  constructor(display) {
    const column = (name) => unpack(display.columns[name]);
    const lengths = (name) => column(name).map((steps) => steps * display.lengthStep);
    const times = (name) => runningSums(column(name)).map((steps) => steps * display.timeStep);
    const kinds = column("hitKind");
    const stationOf = (hit) => display.stations[kinds[hit] >> 1];
    this.hits = {
      isFake: kinds.map((kind) => kind & 1),
      halfFrame: kinds.map((_, hit) => stationOf(hit).halfFrame),
      x: lengths("hitX"),
      y: lengths("hitY"),
      z: lengths("hitZ").map((offset, hit) => stationOf(hit).z + offset),
      t: times("hitT"),
    };
    this.halfFrame = Math.max(...display.stations.map((station) => station.halfFrame));

    const [pathKinds, momenta, codes, sizes] = ["pathKind", "pathP", "pathPdg", "pathSize"].map(column);
    const [ends, hits] = [runningSums(sizes), Uint32Array.from(runningSums(column("pathHits")))];
    this.pathTimes = times("pathT");
    this.paths = Array.from(this.pathTimes, (t, path) => ({
      t,
      kind: pathKinds[path],
      momentum: momenta[path] * display.momentumStep,
      pdg: codes[path],
      hits: hits.subarray(ends[path] - sizes[path], ends[path]),
    }));

    const findable = column("collisionSize");
    this.collisions = Array.from(times("collisionT"), (t, i) => ({ t, findable: findable[i] }));
    this.collisions.sort((a, b) => a.t - b.t);
  }

  /** A pixel hit is there for the whole of its frame. */
  hitsBetween(from, to) {
    const { t, halfFrame } = this.hits;
    const found = [];
    for (let hit = lowerBound(t, from - this.halfFrame); hit < t.length && t[hit] < to + this.halfFrame; ++hit) {
      if (t[hit] + halfFrame[hit] >= from && t[hit] - halfFrame[hit] < to) found.push(hit);
    }
    return found;
  }

  pathsBetween(from, to) {
    return this.paths.slice(lowerBound(this.pathTimes, from), lowerBound(this.pathTimes, to));
  }
}
