// Asks the monitor for the status once a second, and shows it.

const POLL_MS = 1000;
const TIMEOUT_MS = 10000;
/** The tables of all links and modules are large, and are fetched less often. */
const POLLS_PER_TABLE = 3;
const LOAD_SECONDS = 10;
const RATES = [
  ["events", "Collisions", ""],
  ["selected", "Selected", ""],
  ["tracks", "Tracks", ""],
  ["hits", "Hits", ""],
  ["input_bytes", "Input", "B"],
];
/** The peaks that any beam makes, by particle code. Other channels appear below with their first candidate. */
const MAIN_PEAKS = new Map([[310, "K⁰ₛ"], [3122, "Λ"]]);
const MOODS = { running: "good", up: "good", idle: "faint", done: "faint", finished: "faint", failed: "bad", silent: "bad" };

const moodOf = (state) => MOODS[state] ?? "wary";
const hasEnded = (status) => status.state === "done" || status.state === "failed";
/** Between runs a service shows the last one. */
const isOver = (status) => hasEnded(status) || status.state === "idle";
const nameOf = (daemon) => `${daemon.role} ${daemon.id}`;

/** Gives `parent` so many cards, and keeps those that it has. */
function cardsIn(parent, count, make) {
  while (parent.children.length < count) parent.append(element("section", "card", ...make()));
  while (parent.children.length > count) parent.lastElementChild.remove();
  return [...parent.children];
}

function showHeader(status, reachable) {
  // A monitor ends soon after its run, which is no cause for alarm.
  const cutOff = !reachable && !hasEnded(status);
  const state = cutOff ? "no contact" : status.healthy || hasEnded(status) ? status.state : "no scheduler";
  const mood = cutOff || !status.healthy ? "bad" : moodOf(status.state);
  document.title = `fles: ${state}`;
  write(byId("state"), state);
  byId("state").className = `pill ${mood}`;
  const run = status.run_number === null ? status.run : `${status.run_number} ${status.run && `(${status.run})`}`.trim();
  write(byId("run"), run && `${clock(status.run_seconds)} · ${status.state === "idle" ? "last run" : "run"} ${run}`);
  const notices = status.notices.map((text, i) => element("li", i === 0 && !status.healthy ? "bad" : "wary", text));
  if (cutOff) notices.unshift(element("li", "bad", "The monitor does not answer. These are its last figures."));
  fill(byId("notices"), notices);
  document.querySelector("main").className = cutOff || (!status.healthy && !hasEnded(status)) ? "stale" : "";
}

function showRates(status, history) {
  const make = () => [element("h2"), element("p", "figure", element("strong")), shape("svg", { role: "img" })];
  cardsIn(byId("rates"), RATES.length, make).forEach((card, i) => {
    const [key, title, unit] = RATES[i];
    const total = status.totals[key];
    const rate = isOver(status) ? total / (status.run_seconds || Infinity) : status.rates[key];
    card.firstChild.replaceChildren(title, element("span", "", `${brief(total, unit)} in all`));
    fill(card.children[1], [
      element("strong", "", brief(rate, unit)),
      element("span", "faint", isOver(status) ? "a second on average" : "a second"),
    ]);
    card.lastChild.setAttribute("aria-label", `${title} a second, over the time of the run`);
    drawRate(card.lastChild, history.seconds, history[key]);
  });
}

function showPeaks(parent, channels) {
  cardsIn(parent, channels.length, () => [element("h2"), shape("svg", { role: "img" })]).forEach((card, i) => {
    const channel = channels[i];
    const bin = threeDigits((1000 * (channel.most_gev - channel.least_gev)) / channel.counts.length);
    const note = element("span", "", `${counted(channel.candidates, "candidate")} in bins of ${bin} MeV`);
    card.firstChild.replaceChildren(`${channel.title ?? channel.name} mass`, note);
    card.lastChild.setAttribute("aria-label", `The masses of ${channel.name} in GeV`);
    drawMasses(card.lastChild, channel);
  });
}

function showChannels({ channels }) {
  const main = [...MAIN_PEAKS.keys()].flatMap((code) => channels.find(({ pdg }) => pdg === code) ?? []);
  const others = channels.filter((channel) => channel.candidates > 0 && !main.includes(channel));
  const titled = main.map((channel) => ({ ...channel, title: MAIN_PEAKS.get(channel.pdg) }));
  showPeaks(byId("peaks"), main.length > 0 ? titled : others.splice(0, 2));
  showPeaks(byId("other-peaks"), others);
}

function showHistograms({ histograms }) {
  cardsIn(byId("histograms"), histograms.length, () => [element("h2"), shape("svg", { role: "img" })]).forEach((card, i) => {
    const { name, min, max, entries, counts } = histograms[i];
    card.firstChild.replaceChildren(name, element("span", "", `${counted(entries, "value")} from the analysis`));
    card.lastChild.setAttribute("aria-label", `The histogram ${name}`);
    fill(card.lastChild, max > min ? histogramChart(card.lastChild, min, max, counts).shapes : []);
  });
}

function showLedger({ ledger, slices }) {
  const beam = ledger.live_seconds + ledger.lost_seconds;
  // Rounded down, so that only a run without loss reads 100%.
  const live = beam > 0 ? `${Math.floor(1000 * (ledger.live_seconds / beam)) / 10}%` : "";
  write(byId("live"), live || "–");
  const share = ledger.live_beam_fraction ?? 1;
  const data = share < 1 ? `, with ${Math.floor(1000 * share) / 10}% of the data` : "";
  write(byId("beam"), live ? `live time, of ${duration(beam)} of beam${data}` : "live time");
  byId("live-bar").style.width = live;
  byId("live-bar").parentNode.classList.toggle("losing", ledger.lost_seconds > 0);

  const pair = (label, count, mood = "") => row(count > 0 ? mood : "", cell("", label), cell("", whole(count)));
  const because = (...reasons) =>
    reasons
      .filter((reason) => ledger.reasons[reason] > 0)
      .map((reason) => row("faint", cell("reason", reason.replace("_", " ")), cell("", whole(ledger.reasons[reason]))));
  const lostTime = Object.entries(ledger.lost_seconds_by_reason)
    .filter(([, seconds]) => seconds > 0)
    .map(([reason, seconds]) => row("faint", cell("reason", reason.replaceAll("_", " ")), cell("", duration(seconds))));
  const latency = slices.latency_seconds.mean;
  fill(byId("ledger"), [
    pair("Done", ledger.done),
    pair("Dropped", ledger.dropped, "wary"),
    ...because("overload", "paused", "source_loss", "stopped"),
    pair("Failed", ledger.failed, "bad"),
    ...because("worker_died", "worker_error"),
    pair("Retried", ledger.retried),
    pair("Without a source", ledger.incomplete, "wary"),
    ...(lostTime.length > 0 ? [row("wary", cell("", "Time lost"), cell("", duration(ledger.lost_seconds)))] : []),
    ...lostTime,
    pair("Open", slices.open),
    row("", cell("", "Mean latency"), cell("", latency === null ? "–" : duration(latency))),
  ]);
}

/** The last statuses. A load is measured from the oldest of them, and at first from the start of the run. */
const recent = [];

function loadsOf(status) {
  const now = status.run_seconds;
  if (recent.length > 0 && recent[0].run !== status.run) recent.length = 0;
  while (recent.length > 1 && recent[1].run_seconds <= now - LOAD_SECONDS) recent.shift();
  if (recent.at(-1)?.run_seconds !== now) recent.push(status);
  const then = isOver(status) || now - recent[0].run_seconds < 2 ? { run_seconds: 0, daemons: [] } : recent[0];
  const busy = new Map(then.daemons.map((daemon) => [nameOf(daemon), daemon.busy_seconds]));
  const span = now - then.run_seconds || Infinity;
  return (daemon) => Math.max(0, daemon.busy_seconds - (busy.get(nameOf(daemon)) ?? 0)) / span;
}

function resourcesOf({ role, description, threads, disk_free_bytes: free }) {
  if (role === "worker") return `${description}, ${counted(threads, "thread")}`;
  return free === undefined ? "" : `${brief(free, "B")} free`;
}

function showDaemons(status) {
  const roles = status.daemons.map(({ role }) => role);
  const crews = [...new Set(roles)].map((role) => counted(roles.filter((each) => each === role).length, role));
  write(byId("crews"), crews.join(", "));

  const loadOf = loadsOf(status);
  const isSilent = (daemon) => daemon.state === "silent";
  const stateOf = (daemon) => (isSilent(daemon) ? `silent for ${Math.round(daemon.silent_seconds)} s` : daemon.state);
  const needsCare = (daemon) => isSilent(daemon) || daemon.disk_is_low === true;
  const daemons = [...status.daemons].sort((a, b) => needsCare(b) - needsCare(a));
  const rows = daemons.map((daemon) =>
    row(
      "",
      cell("", nameOf(daemon)),
      cell(`dot ${moodOf(daemon.state)}`, stateOf(daemon)),
      cell("", gauge(loadOf(daemon)), `${Math.round(100 * loadOf(daemon))}%`),
      cell("number", daemon.credit ? `${daemon.credit.slots_used} / ${daemon.credit.slots}` : ""),
      cell("number", whole(daemon.slices)),
      cell("number", daemon.sent_bytes > 0 ? brief(daemon.sent_bytes, "B") : ""),
      cell(daemon.disk_is_low ? "words bad" : "words", resourcesOf(daemon)),
    ),
  );
  fill(byId("daemons").tBodies[0], rows);
}

function showLines({ lines }) {
  const rows = lines.map(({ name, available, seen, accepted }) =>
    row(
      seen > 0 ? "" : "faint",
      cell("words", name),
      cell("number", available ? whole(seen) : "unavailable"),
      cell("number", available ? whole(accepted) : ""),
    ),
  );
  fill(byId("lines").tBodies[0], rows);
}

function showQuality({ quality }) {
  const spread = (label, { mean, deviation }, digits, scale = 1) => {
    const text = (value) => (Number((scale * value).toFixed(digits)) + 0).toFixed(digits).replace("-", "−");
    return row("", cell("", label), cell("", mean === null ? "–" : `${text(mean)} ± ${text(deviation)}`));
  };
  drawStations(byId("stations"), quality.stations);
  byId("alignment").textContent = `Alignment: ${quality.alignment || "too few tracks to judge it yet"}.`;
  fill(byId("quality"), [
    spread("Tracks a collision", quality.tracks_per_event, 0),
    spread("Track χ²/ndf", quality.track_chi2_per_ndf, 2),
    ...[..."xyz"].map((axis) => spread(`Vertex ${axis} − target, µm`, quality[`vertex_${axis}_cm`], 0, 1e4)),
  ]);
}

const linkOverview = new Overview(byId("links"), {
  group: () => 0,
  load: (link) => link.bytes_per_second,
  cells: (link) => [
    brief(link.bytes_per_second, "B/s"),
    `${Math.round(link.age_seconds)} s`,
    whole(link.errors),
    link.last_error?.replaceAll("_", " ") ?? "",
  ],
  orders: {
    "Worst first": (a, b) => byState(a, b) || b.errors - a.errors,
    "Highest rate": (a, b) => b.bytes_per_second - a.bytes_per_second,
    "Lowest rate": (a, b) => a.bytes_per_second - b.bytes_per_second,
    "Oldest data": (a, b) => b.age_seconds - a.age_seconds,
  },
});

const moduleOverview = new Overview(byId("modules"), {
  group: (module) => module.station,
  load: (module) => module.share,
  cells: ({ station, share, ratio }) => [
    `station ${station}`,
    `${threeDigits(100 * share)}%`,
    ratio === null ? "" : `× ${threeDigits(ratio)}`,
  ],
  orders: {
    "Worst first": byState,
    "Highest share": (a, b) => b.share - a.share,
    "Lowest share": (a, b) => a.share - b.share,
  },
});

function showOverviews({ links, modules }, tables) {
  const lastErrors = new Map(links.named.map((link) => [link.name, link.last_error]));
  const linkRows = rowsOf(tables.links).map((link) => ({ ...link, last_error: lastErrors.get(link.name) }));
  linkOverview.show(linkRows, `by eq_id; the median has ${brief(links.bytes_per_second.median, "B/s")}`);
  const against = modules.reference_fits ? "against the reference run" : "without a reference run";
  moduleOverview.show(rowsOf(tables.modules), `occupancy by station, ${against}`);
}

let latest = null;

function show() {
  if (!latest) return;
  const { status, history, tables, reachable } = latest;
  showHeader(status, reachable);
  showLedger(status);
  showDaemons(status);
  showLines(status);
  showRates(status, history);
  showChannels(status);
  showHistograms(status);
  showQuality(status);
  showOverviews(status, tables);
}

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

let polls = 0;

async function poll() {
  try {
    const [status, history] = [await get("status.json"), await get("history.json")];
    const isFresh = polls++ % POLLS_PER_TABLE !== 0 && latest?.status.run === status.run;
    const tables = isFresh ? latest.tables : { links: await get("links.json"), modules: await get("modules.json") };
    latest = { status, history, tables, reachable: true };
  } catch {
    if (latest) latest.reachable = false;
  }
  setTimeout(poll, POLL_MS);
  show();
}

addEventListener("resize", show);
poll();
