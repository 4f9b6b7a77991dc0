// A tap on the map offers to send the robot there. The tap itself moves nothing.

import { $, clamp, show, write } from "../dom.js";

const SNAP_PX = 18; // to a place
const ROOM_ABOVE_PX = 180;

export class Pin {
  #spot = null;

  constructor(link, world, map, delivery) {
    const put = (spot) => {
      this.#spot = spot;
      show($("pin"), spot);
      this.#place(map.view);
    };
    map.addEventListener("tap", ({ detail: [x, y] }) => {
      put(this.#spot ? null : world.spotAt(x, y, SNAP_PX / map.view.scale));
    });
    map.addEventListener("drawn", () => this.#place(map.view));
    link.on("state", () => show($("deliver-here"), !delivery.isBusy));
    link.on("lost", () => put(null));
    $("go").onclick = () => {
      link.send({ type: "go", x: this.#spot.x, y: this.#spot.y });
      put(null);
    };
    $("deliver-here").onclick = () => {
      delivery.chooseDropoff(this.#spot);
      put(null);
    };
  }

  #place(view) {
    if (!this.#spot) return;
    const pin = $("pin");
    write($("pin-name"), this.#spot.name);
    const [left, top] = view.toScreen(this.#spot.x, this.#spot.y);
    const middle = clamp(left, pin.offsetWidth / 2, view.width - pin.offsetWidth / 2);
    pin.classList.toggle("below", top < ROOM_ABOVE_PX);
    Object.assign(pin.style, { left: `${middle}px`, top: `${top}px` });
    pin.style.setProperty("--aside", `${left - middle}px`);
  }
}
