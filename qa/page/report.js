// Fills report.html with the data of page.cpp.

const HEADLINES = {
  eff_all: "Efficiency",
  eff_fast_primary: "Fast primaries found",
  ghost_rate: "Ghosts",
  clone_rate: "Clones",
  momentum_resolution: "Momentum resolution",
  event_efficiency: "Collisions built",
  much_efficiency: "Followed in the MuCh",
  trd_efficiency: "Followed in the TRD",
  tof_efficiency: "Matched in the TOF",
  ring_efficiency: "Rings found",
  ring_fake_rate: "Fake rings",
};

function showHeadlines(sections) {
  const rows = sections.filter(({ kind }) => kind === "general").flatMap((section) => section.rows);
  for (const [key, title] of Object.entries(HEADLINES)) {
    const { value, error, basis } = rows.find((row) => row.key === key) ?? {};
    if (value === undefined) continue;
    byId("headlines").append(element("div", "card", element("h3", "", title), element("strong", "", value), " ",
      element("span", "error", error), element("div", "basis", basis)));
  }
}

function showTables({ sections, notes }) {
  byId("notes").append(...notes.map((note) => element("p", "", note)));
  const cellsOf = (row) => ["value", "error", "basis"].map((key) => element("td", key, row[key]));
  const rowOf = (row) => element("tr", "", element("th", "", row.label), ...cellsOf(row));
  const cardOf = ({ title, rows }) =>
    element("div", "card", element("h3", "", title), element("table", "", ...rows.map(rowOf)));
  for (const kind of ["general", "species", "decay", "line", "losses"]) {
    byId("sections").append(element("div", "tables", ...sections.filter((section) => section.kind === kind).map(cardOf)));
  }
}

/** Returns a function that draws all plots at their present size. */
function showGalleries(galleries) {
  const painters = [];
  const figureOf = (plot, draw) => {
    const canvas = element("canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", plot.title);
    painters.push(() => draw(canvas, plot));
    const note = [plot.note, plot.outside > 0 && `${plot.outside} beyond the axis`].filter(Boolean).join("; ");
    return element("figure", "card", element("figcaption", "", plot.title, element("span", "", note)), canvas);
  };
  galleries.forEach(({ title, caption, plots, pictures }, number) => {
    const section = element("section", "", element("h2", "", title), element("p", "caption", caption));
    const grid = (className, all, draw) => element("div", className, ...all.map((one) => figureOf(one, draw)));
    if (plots.length > 0) section.append(grid(plots.length % 4 === 0 ? "gallery" : "gallery threes", plots, drawPlot));
    if (pictures.length > 0) section.append(grid("pictures", pictures, drawRings));
    section.id = `gallery-${number}`;
    byId("galleries").append(section);
  });
  return () => painters.forEach((paint) => paint());
}

function showReport(report) {
  document.title = `fles qa: ${report.result}`;
  byId("set").textContent = report.set;
  byId("against").hidden = report.set === "";
  byId("title").textContent = report.title;
  byId("verdict").textContent = report.verdict;
  byId("verdict").hidden = report.verdict === "";
  if (report.display === null) byId("display").remove();
  byId("result").textContent = report.result;
  showHeadlines(report.sections);
  showTables(report);
  const drawPlots = showGalleries(report.galleries);
  for (const section of document.querySelectorAll("section")) {
    const link = element("a", "", section.querySelector("h2").textContent);
    byId("contents").append(Object.assign(link, { href: `#${section.id}` }));
  }
  drawPlots();
  const display = report.display && new EventDisplay(report.display);
  window.addEventListener("resize", () => {
    drawPlots();
    display?.draw();
  });
}

window.addEventListener("error", ({ message }) => {
  byId("failure").textContent = `This page is incomplete, as its script failed: ${message}`;
  byId("failure").hidden = false;
});
showReport(JSON.parse(byId("data").textContent));
