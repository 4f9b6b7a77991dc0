// The places and zones, naming the spot where the robot stands, teaching a way, and where it is all saved.

import { $, make, show, write } from "../dom.js";
import { zoneName } from "../world.js";

export function showSite(link, world, map, pin) {
  const listed = (name, kind, [x, y], open) => {
    const [row, button] = [make("li"), make("button", name)];
    button.className = kind;
    button.onclick = () => {
      map.lookAt(x, y);
      open();
    };
    row.append(button);
    return row;
  };
  const list = () => {
    const places = world.places.toSorted((a, b) => a.name.localeCompare(b.name));
    $("site-list").replaceChildren(
      ...places.map((place) => listed(place.name, "place", [place.x, place.y], () => pin.openPlace(place))),
      ...world.zones.map((zone) => listed(zoneName(zone), `zone ${zone.kind}`, zone.at, () => pin.openZone(zone))),
    );
    const promise = world.mapping ? "The map will be saved with" : "Changes will be saved in";
    write($("site-file"), world.command ? "To use this site:" : world.file ? `${promise} ${world.file}` : "");
    write($("site-command"), world.command ?? "");
  };
  list();
  world.addEventListener("site", list);

  document.body.classList.toggle("mapping", world.mapping);
  write($("site-title"), world.mapping ? "New map" : "Site");
  show($("save-map"), world.mapping);
  $("save-map").onclick = () => link.send({ type: "save_map" });
  $("name-here").onsubmit = (event) => {
    event.preventDefault();
    link.ask({ type: "name_place", name: $("here-name").value }, () => $("name-here").reset());
    document.activeElement.blur(); // give the keys back to driving and stopping
  };
  for (const [id, step] of [["teach", "begin"], ["add-way", "add"], ["forget-way", "forget"]]) {
    $(id).onclick = () => link.send({ type: "teach", step });
  }
  link.on("state", ({ site: { saved, teaching } }) => {
    show($("teach"), !world.mapping && !teaching);
    show($("teaching"), teaching);
    const unsaved = world.command ? "Changed since it was saved" : "Not saved yet";
    write($("saved"), saved ? "Saved" : world.mapping ? unsaved : "", saved ? "good" : "calm");
  });
}
