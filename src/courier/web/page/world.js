// The map and the robot's size, with the places and zones as they now stand and any map in the making.
// It shows the floor that the robot is on. It raises "changed" when there is something new to draw, and "site" when
// that is a place, a zone or another floor.

import { $, write } from "./dom.js";

const fetched = (path, read) => fetch(path).then((response) => (response.ok ? read(response) : null)).catch(() => null);

const ZONE_NAMES = { keep_out: "Keep-out zone", slow: "Slow zone", closed: "Closed path", taught: "Taught way" };

export const zoneName = ({ name, kind, speed }) => `${name || ZONE_NAMES[kind]}${speed ? `, ${speed} m/s` : ""}`;

export class World extends EventTarget {
  level = 0;
  places = [];
  zones = [];
  everyPlace = []; // on all the floors
  #everyZone = [];
  #floors;
  growing = null; // the picture of a map in the making, and where it lies

  // It keeps trying whenever the link is up.
  static async load(link) {
    for (;;) {
      await new Promise((resolve) => link.addEventListener("state", resolve, { once: true }));
      const [chart, site] = await Promise.all(["api/world", "api/site"].map((path) => fetched(path, (r) => r.json())));
      if (chart && site) return new World(link, chart, site);
    }
  }

  constructor(link, chart, site) {
    super();
    Object.assign(this, chart);
    this.#floors = [chart, ...chart.upstairs];
    this.#takeSite(site);
    write($("credit"), this.credit);
    // Another run may take over the address, with another world.
    link.on("state", ({ edition }) => edition === this.edition || location.reload());
    this.#keepUp(link, "revision", "api/site", async (response) => this.#takeSite(await response.json()));
    link.on("state", ({ level }) => {
      if (level === this.level || !this.#floors[level]) return;
      Object.assign(this, { level, bounds: this.#floors[level].bounds, layers: this.#floors[level].layers });
      this.#showFloor();
      this.dispatchEvent(new Event("changed"));
    });
    this.#keepUp(link, "map", "api/map", (response) => this.#takeMap(response));
  }

  #takeSite({ places, zones, ...saved }) {
    Object.assign(this, saved, { everyPlace: places });
    this.#everyZone = zones;
    this.#showFloor();
  }

  #showFloor() {
    const isHere = ({ level }) => level === this.level;
    [this.places, this.zones] = [this.everyPlace.filter(isHere), this.#everyZone.filter(isHere)];
    write($("subject"), [this.floorName(this.level), this.robot.name, this.name].filter(Boolean).join(" · "));
    document.body.classList.toggle("upstairs", this.level > 0);
    this.dispatchEvent(new Event("site"));
  }

  // The ground floor has none.
  floorName(level) {
    return level ? this.#floors[level].name : "";
  }

  // One request at a time, so a slow link skips to the newest.
  #keepUp(link, key, path, take) {
    let [held, isFetching] = [null, false];
    link.on("lost", () => (held = null));
    link.on("state", async ({ site: { [key]: wanted } }) => {
      if (isFetching || wanted === held || wanted === null) return;
      isFetching = true;
      await fetched(path, async (response) => {
        await take(response);
        held = wanted;
        this.dispatchEvent(new Event("changed"));
      });
      isFetching = false;
    });
  }

  async #takeMap(response) {
    const [x, y, yaw, width, height] = JSON.parse(response.headers.get("Placement"));
    const picture = await createImageBitmap(await response.blob());
    this.growing?.picture.close();
    this.growing = { picture, pose: [x, y, yaw], width, height };
    const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
    const corners = [[0, 0], [width, 0], [0, height], [width, height]];
    const [xs, ys] = [corners.map(([u, v]) => x + cos * u - sin * v), corners.map(([u, v]) => y + sin * u + cos * v)];
    this.bounds = [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  }

  placeNear(x, y, reach, level = this.level) {
    const gap = (place) => Math.hypot(place.x - x, place.y - y);
    return this.everyPlace.filter((place) => place.level === level && gap(place) <= reach).sort((a, b) => gap(a) - gap(b))[0];
  }

  // The place there, or a new one that is named by its position.
  spotAt(x, y, reach, level = this.level) {
    return this.placeNear(x, y, reach, level) ?? { name: `${x.toFixed(1)}, ${y.toFixed(1)}`, x, y };
  }

  zoneAt(x, y) {
    return this.zones.findLast(({ shapes }) => covers(shapes, x, y));
  }
}

export function isPathAt(layers, x, y) {
  const isWay = ({ kind, role }) => kind === "footpath" || kind === "road" || role === "passage";
  return layers.some((layer) => isWay(layer) && covers(layer.shapes, x, y));
}

export const covers = (shapes, x, y) => shapes.some((rings) => rings.filter((ring) => encloses(ring, x, y)).length % 2);

// By the number of sides that a ray to the east crosses.
function encloses(ring, x, y) {
  let isInside = false;
  for (let i = 0, j = ring.length - 2; i < ring.length; j = i, i += 2) {
    const [x0, y0, x1, y1] = [ring[j], ring[j + 1], ring[i], ring[i + 1]];
    if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (x1 - x0)) / (y1 - y0)) isInside = !isInside;
  }
  return isInside;
}
