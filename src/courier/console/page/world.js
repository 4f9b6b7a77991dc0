// What never changes during a run: the map, its places, and the robot's size.

import { $, write } from "./dom.js";

export class World {
  // It keeps trying whenever the link is up.
  static async load(link) {
    for (;;) {
      await new Promise((resolve) => link.addEventListener("state", resolve, { once: true }));
      const chart = await fetch("api/world").then((response) => response.json()).catch(() => null);
      if (chart) return new World(link, chart);
    }
  }

  constructor(link, chart) {
    Object.assign(this, chart);
    write($("subject"), `${this.robot.name} · ${this.name}`);
    write($("credit"), this.credit);
    // Another run may take over the address, with another world.
    link.on("state", ({ edition }) => edition === this.edition || location.reload());
  }

  placeNear(x, y, reach) {
    const gap = (place) => Math.hypot(place.x - x, place.y - y);
    return this.places.filter((place) => gap(place) <= reach).sort((a, b) => gap(a) - gap(b))[0];
  }

  // The place there, or a new one that is named by its position.
  spotAt(x, y, reach) {
    return this.placeNear(x, y, reach) ?? { name: `${x.toFixed(1)}, ${y.toFixed(1)}`, x, y };
  }
}
