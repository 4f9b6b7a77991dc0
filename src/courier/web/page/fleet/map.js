// The console's map, one floor at a time, with every robot and what it has leased.

import { $, colour, make, setPressed, show, write } from "../dom.js";
import { MapView } from "../map/map.js";
import { drawRobot } from "../map/overlays.js";
import { FONT, disc, line, paint } from "../map/pen.js";

const TAP_PX = 16;
const PLACE_M = 1.2;
const NAME_PX = 17; // in height

const tone = ({ link, stopped }) => (link !== "ok" ? "calm" : stopped ? "danger" : "robot");

// It raises "drawn", and "tap" for a tap that is on no robot.
export class FleetMap extends EventTarget {
  #chosen = null;
  #closed = [];
  #floors;
  #level = 0;
  #robots = [];
  #world = new EventTarget();
  #feed = new EventTarget(); // the chosen robot, as the map takes the only one
  #map;

  constructor(link, { floors }) {
    super();
    this.#floors = floors;
    write($("subject"), `Fleet · ${floors[0].name}`);
    write($("credit"), floors[0].credit);
    $("floors").append(...floors.map((_, level) => Object.assign(make("button"), { onclick: () => this.#pick(level) })));
    show($("floors"), floors.length > 1);
    this.#showFloor(0);

    const on = (name, listener) => this.#feed.addEventListener(name, ({ detail }) => listener(detail));
    this.#map = new MapView({ on }, this.#world);
    $("fit").click();
    this.#map.addEventListener("drawn", () => this.#draw());
    this.#map.addEventListener("tap", ({ detail: [x, y] }) => {
      const near = this.#shown.find(({ pose }) => Math.hypot(pose[0] - x, pose[1] - y) * this.#map.view.scale < TAP_PX);
      if (near) this.follow(near.name);
      else this.dispatchEvent(new CustomEvent("tap", { detail: [x, y] }));
    });
    link.on("state", ({ robots }) => {
      this.#robots = robots;
      this.#update();
    });
  }

  get view() {
    return this.#map.view;
  }

  get floor() {
    return { ...this.#floors[this.#level], level: this.#level };
  }

  showClosed(paths) {
    this.#closed = paths.map(({ name, level, x, y, outline }) => ({ name, level, kind: "closed", at: [x, y], shapes: [[outline.flat()]] }));
    this.#showFloor(this.#level);
  }

  lookAt({ x, y, level }) {
    this.#map.lookAt(x, y);
    this.#showFloor(level);
  }

  get followed() {
    return $("follow").ariaPressed === "true" ? this.#chosen : null;
  }

  follow(name) {
    this.#chosen = name;
    if (!this.followed) $("follow").click();
    this.#update();
  }

  // Nothing, where there is only one.
  floorName(level) {
    return this.#floors.length > 1 && this.#floors[level] ? this.#floors[level].title : "";
  }

  get #shown() {
    return this.#robots.filter(({ level, pose }) => pose && level === this.#level);
  }

  #pick(level) {
    this.#showFloor(level);
    $("fit").click();
    this.#update();
  }

  #showFloor(level) {
    this.#level = level;
    const zones = [...this.#floors[level].zones, ...this.#closed.filter((zone) => zone.level === level)];
    Object.assign(this.#world, this.#floors[level], { zones }).dispatchEvent(new Event("changed"));
  }

  #update() {
    this.#chosen ??= this.#robots[0]?.name;
    const robot = this.#robots.find(({ name, pose }) => name === this.#chosen && pose);
    if (this.followed && robot && robot.level !== this.#level && this.#floors[robot.level]) this.#showFloor(robot.level);
    [...$("floors").children].forEach((button, level) => {
      write(button, `${this.floorName(level)} (${this.#robots.filter((other) => other.level === level).length})`);
      setPressed(button, level === this.#level);
    });
    this.#feed.dispatchEvent(new CustomEvent("state", { detail: { robot } }));
  }

  #draw() {
    const { view } = this.#map;
    const { pen, inMetres, inPixels } = view.prepare($("live"));
    const leased = new Set(this.#robots.flatMap(({ leases }) => leases));
    const isLeased = ({ name }) => leased.has(name);
    inMetres();
    paint(pen, { fill: colour("operator"), alpha: 0.35 }, () => {
      for (const { outline } of this.#world.passages.filter(isLeased)) line(pen, outline);
      for (const { x, y } of this.#world.places.filter(isLeased)) disc(pen, x, y, PLACE_M);
    });
    paint(pen, { fill: colour("scan") }, () => {
      for (const { pose: [x, y, yaw], ranges_m: ranges } of this.#shown.filter(({ link }) => link === "ok")) {
        const bearing = (sector) => yaw + (2 * Math.PI * sector) / ranges.length;
        ranges.forEach((m, sector) => m && disc(pen, x + m * Math.cos(bearing(sector)), y + m * Math.sin(bearing(sector)), 2.5 / view.scale));
      }
    });
    for (const robot of this.#shown) drawRobot(pen, robot.pose, this.#world.robot, 1 / view.scale, tone(robot));
    inPixels();
    const below = Math.max(10, (this.#world.robot.length * view.scale) / 2) + 4;
    drawNames(pen, this.#shown, view, below);
    this.dispatchEvent(new Event("drawn"));
  }
}

// Each under its robot, and further down where another's is in the way.
function drawNames(pen, robots, view, below) {
  Object.assign(pen, { font: FONT, textAlign: "center" });
  const taken = [];
  for (const robot of robots) {
    const [[middle, centre], width] = [view.toScreen(...robot.pose), pen.measureText(robot.name).width + 10];
    let top = centre + below;
    const isInTheWay = (other) => Math.abs(other.middle - middle) < (other.width + width) / 2 && Math.abs(other.top - top) < NAME_PX;
    while (taken.some(isInTheWay)) top += 2;
    taken.push({ middle, top, width });
    paint(pen, { fill: colour(tone(robot)), stroke: "white", width: 1 }, () => pen.roundRect(middle - width / 2, top, width, NAME_PX, 5));
    pen.fillStyle = "white";
    pen.fillText(robot.name, middle, top + NAME_PX - 4);
  }
}
