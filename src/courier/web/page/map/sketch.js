// Drawing a zone: each tap on the map adds a corner. The map can still be dragged and zoomed.

import { $, show, write } from "../dom.js";

const MAX_CORNERS = 32;

export function allowSketching(link, map, pin) {
  const draw = (corners) => {
    map.showSketch(corners);
    show($("sketch"), corners);
    $("draw-zone").disabled = Boolean(corners);
    if (!corners) return $("sketch").reset();
    show($("zone-limit"), $("zone-kind").value === "slow");
    const isFull = corners.length >= MAX_CORNERS;
    write($("sketch-hint"), isFull ? `A zone has at most ${MAX_CORNERS} corners` : "Tap each corner of the zone");
    $("undo-corner").disabled = !corners.length;
    $("save-zone").disabled = corners.length < 3;
  };

  $("draw-zone").onclick = () => {
    pin.close();
    draw([]);
  };
  map.addEventListener("tap", ({ detail }) => {
    const corner = detail.map((metres) => Number(metres.toFixed(2)));
    if (map.sketch?.length < MAX_CORNERS) draw([...map.sketch, corner]);
  });
  $("zone-kind").onchange = () => {
    $("zone-speed").value = $("zone-speed").defaultValue; // a bad one would bar the form, even while hidden
    draw(map.sketch);
  };
  $("undo-corner").onclick = () => draw(map.sketch.slice(0, -1));
  $("drop-zone").onclick = () => draw(null);
  $("sketch").addEventListener("dismiss", () => draw(null));
  $("sketch").onsubmit = (event) => {
    event.preventDefault();
    const zone = { name: $("zone-name").value, kind: $("zone-kind").value, speed: $("zone-speed").valueAsNumber };
    link.ask({ type: "add_zone", ...zone, corners: map.sketch }, () => draw(null));
  };
}
