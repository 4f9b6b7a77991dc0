// Closing a path for every robot, and reopening it. A tap on the map only makes the offer.

import { $, deliberately, show, write } from "../dom.js";
import { placePin } from "../map/pin.js";
import { covers, isPathAt } from "../world.js";
import { joined, keptList } from "./entries.js";
import { call } from "./link.js";

const nameOf = ({ name, x, y }) => name || `The path at ${Math.round(x)}, ${Math.round(y)}`;

export function showClosures(link, map) {
  const reopen = (id) => link.post(`closures/${id}/reopen`);
  const showAll = keptList($("closures"), "closure-entry", (id, part) => {
    part(".reopen").onclick = deliberately(() => reopen(id));
    return (path) => {
      write(part(".name"), joined(nameOf(path), path.level && map.floorName(path.level)));
      part(".name").onclick = () => map.lookAt(path);
    };
  });

  let paths = [];
  link.on("state", async ({ closures: ids }) => {
    if (String(ids) === String(paths.map(({ id }) => id))) return;
    paths = (await call("closures")).closures ?? paths;
    showAll(paths, ({ id }) => id);
    map.showClosed(paths);
  });

  let spot = null;
  const offer = (wanted) => {
    show($("pin"), (spot = wanted));
    if (!spot) return;
    write($("pin-name"), nameOf(spot.closed ?? spot));
    write($("pin-act"), spot.closed ? "Reopen" : "Close it for all robots");
    placePin(map.view, spot);
  };
  map.addEventListener("tap", ({ detail: [x, y] }) => {
    const { level, layers } = map.floor;
    const closed = paths.find((path) => path.level === level && covers([[path.outline.flat()]], x, y));
    offer(!spot && (closed || isPathAt(layers, x, y)) ? { x, y, level, closed } : null);
  });
  $("pin").addEventListener("dismiss", () => offer(null));
  map.addEventListener("drawn", () => offer(spot?.level === map.floor.level ? spot : null));
  $("pin-act").onclick = deliberately(() => {
    const { closed, ...at } = spot;
    offer(null);
    return closed ? reopen(closed.id) : link.post("closures", at);
  });
}
