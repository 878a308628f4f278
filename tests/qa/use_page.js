// Uses a report's event display as a reader would, and writes what it showed into the page for command_test.cpp.
{
  const seen = [];
  const note = (step, text) => seen.push(`${step}: ${text}`);
  const counts = () => [...document.querySelectorAll("#status, .count")].map((node) => node.textContent).join(", ");
  const type = (id, value) => Object.assign(byId(id), { value }).dispatchEvent(new Event("change"));
  const point = (id, kind, share, height = 0.47) => {
    const { left, top, width } = byId(id).getBoundingClientRect();
    const place = { clientX: left + share * width, clientY: top + height * byId(id).clientHeight };
    byId(id).dispatchEvent(new PointerEvent(kind, place));
  };
  const pixels = (canvas) => new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
  const GHOST_PIXEL = 0xff005ed5;
  const viewsWithGhost = () => ["x", "y", "t"].filter((view) => pixels(byId(`view-${view}`)).includes(GHOST_PIXEL)).length;

  note("failure", byId("failure").hidden ? "none" : byId("failure").textContent);
  note("result", byId("result").textContent.split("/").slice(-2).join("/"));
  note("headline", document.querySelector("#headlines .basis").textContent);
  note("blank plots", [...document.querySelectorAll("figure canvas")].filter((plot) => !pixels(plot).some(Boolean)).length);
  const cameras = [...document.querySelectorAll(".pictures canvas")];
  const isOwnRing = (pixel) => pixel === 0xff739e00;
  const belowLegend = (canvas) => pixels(canvas).slice(40 * canvas.width);
  note("cameras with a track's own ring", `${cameras.filter((one) => belowLegend(one).some(isOwnRing)).length} of ${cameras.length}`);
  note("limit", byId("limit").hidden ? "none" : byId("limit").textContent);

  type("from", 990);
  type("to", 1010);
  note("typed", counts());
  note("views with a ghost", viewsWithGhost());
  point("view-x", "pointermove", 0.3, 0.4625);
  note("pointed", byId("hint").textContent);
  [...document.querySelectorAll("#layers label")].find((label) => label.textContent.startsWith("ghosts")).click();
  note("views with a hidden ghost", viewsWithGhost());
  byId("next").click();
  note("next", counts());
  point("timeline", "pointerdown", 0);
  point("timeline", "pointerup", 1);
  note("dragged", counts());

  document.documentElement.replaceChildren(element("pre", "", `\n${seen.join("\n")}\n`));
}
