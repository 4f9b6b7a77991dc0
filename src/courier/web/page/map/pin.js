// A tap on the map offers to send the robot there, or to change the place or zone there. The tap itself moves nothing.

import { $, clamp, deliberately, show, write } from "../dom.js";
import { isPathAt, zoneName } from "../world.js";

const SNAP_PX = 18; // to a place
const TAIL_PX = 18;

export class Pin {
  #world;
  #map;
  #spot = null; // with `isPlace`, or with the `key` of a zone, if it is one

  constructor(link, world, map, delivery) {
    [this.#world, this.#map] = [world, map];
    map.addEventListener("tap", ({ detail: [x, y] }) => {
      if (this.#spot || map.sketch) return this.close();
      const [place, zone] = [world.placeNear(x, y, SNAP_PX / map.view.scale), world.zoneAt(x, y)];
      if (place) this.openPlace(place);
      else if (zone) this.openZone(zone, [x, y]);
      else this.#open(world.spotAt(x, y, 0));
    });
    map.addEventListener("drawn", () => this.#place());
    link.on("state", () => {
      show($("go"), !delivery.isBusy);
      show($("deliver-here"), !delivery.isBusy && (this.#spot?.isPlace || !world.level));
    });
    link.on("lost", () => this.close());
    $("pin").addEventListener("dismiss", () => this.close());

    $("go").onclick = () => {
      link.send({ type: "go", x: this.#spot.x, y: this.#spot.y });
      this.close();
    };
    $("deliver-here").onclick = () => {
      const { isPlace, x, y } = this.#spot;
      delivery.chooseDropoff(isPlace ? this.#spot : world.spotAt(x, y, 0));
      this.close();
    };
    $("name-spot").onclick = $("rename").onclick = () => {
      this.#offer("pin-naming");
      $("new-name").value = this.#spot.isPlace ? this.#spot.name : "";
      $("new-name").focus();
      $("new-name").select();
    };
    $("pin-naming").onsubmit = (event) => {
      event.preventDefault();
      const [{ isPlace, name, x, y }, to] = [this.#spot, $("new-name").value];
      link.ask(isPlace ? { type: "rename_place", name, to } : { type: "name_place", name: to, at: [x, y] }, () => this.close());
    };
    $("close-path").onclick = () => link.ask({ type: "close_path", x: this.#spot.x, y: this.#spot.y }, () => this.close());
    $("reopen").onclick = () => link.ask({ type: "remove_zone", key: this.#spot.key }, () => this.close());
    $("remove").onclick = () => this.#offer("pin-removing");
    $("keep").onclick = deliberately(() => this.close());
    $("really-remove").onclick = deliberately(() => {
      const { isPlace, name, key } = this.#spot;
      link.send(isPlace ? { type: "remove_place", name } : { type: "remove_zone", key });
      this.close();
    });
  }

  openPlace(place) {
    this.#open({ ...place, isPlace: true });
  }

  openZone(zone, [x, y] = zone.at) {
    this.#open({ name: zoneName(zone), key: zone.key, kind: zone.kind, x, y });
  }

  close() {
    this.#spot = null;
    show($("pin"), false);
  }

  #open(spot) {
    this.#spot = spot;
    const isZone = "key" in spot;
    const isOpen = !isZone || spot.kind === "slow" || spot.kind === "taught";
    write($("pin-name"), spot.name);
    show($("pin"), true);
    show($("name-spot"), !spot.isPlace && isOpen);
    show($("rename"), spot.isPlace);
    show($("remove"), spot.isPlace || (isZone && spot.kind !== "closed"));
    show($("reopen"), spot.kind === "closed");
    show($("close-path"), !spot.isPlace && isOpen && isPathAt(this.#world.layers, spot.x, spot.y));
    this.#offer(...(this.#world.level ? [] : ["pin-edits"]), ...(isOpen && !this.#world.mapping ? ["pin-jobs"] : []));
  }

  #offer(...ids) {
    for (const row of $("pin").querySelectorAll(".row")) show(row, ids.includes(row.id));
    this.#place();
  }

  #place() {
    if (this.#spot) placePin(this.#map.view, this.#spot);
  }
}

export function placePin(view, { x, y }) {
  const [pin, [left, top]] = [$("pin"), view.toScreen(x, y)];
  const middle = clamp(left, pin.offsetWidth / 2, view.width - pin.offsetWidth / 2);
  const room = pin.offsetHeight + TAIL_PX;
  const free = $("headline").offsetTop + $("headline").offsetHeight; // it must not cover Reset or Resume
  const isBelow = top - room < free;
  const inView = isBelow ? Math.min(Math.max(top, free), view.height - room) : Math.min(top, view.height);
  pin.classList.toggle("below", isBelow);
  Object.assign(pin.style, { left: `${middle}px`, top: `${inView}px` });
  pin.style.setProperty("--aside", `${left - middle}px`);
}
