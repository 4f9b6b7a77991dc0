// Driving one robot by hand, with the same keys, stick and gamepad as on its own console.

import { $, show } from "../dom.js";
import { Controls } from "../input/controls.js";
import { toRobot } from "./link.js";
import { stop } from "./stop.js";

const driver = crypto.getRandomValues(new Uint32Array(2)).join("-");
const SAMPLES = 10; // of the server's clock. Each lags by its own delay, so the one that is furthest ahead is the best

export class Takeover {
  robot = null;
  #link;
  #map;
  #controls;
  #offsets = [];
  #isDriven = false;
  #isSending = false;

  constructor(link, map) {
    [this.#link, this.#map] = [link, map];
    link.on("lost", () => (this.#offsets = []));
    link.on("state", ({ robots, wall_s: wall }) => {
      this.#offsets = [...this.#offsets, wall - performance.now() / 1000].slice(-SAMPLES);
      const robot = robots.find(({ name }) => name === this.robot);
      this.#isDriven = Boolean(robot?.taken_over && robot.link === "ok" && !robot.stopped);
      show($("stick"), this.#isDriven);
      if (!this.#isDriven) this.#controls?.release();
    });
  }

  async begin(name) {
    this.#controls?.release();
    this.#controls ??= new Controls({ on: this.#link.on.bind(this.#link), send: (input) => this.#drive(input), stop: () => this.#stop() });
    [this.robot, this.#isDriven] = [null, false];
    this.#map.follow(name);
    if (await this.#link.press(toRobot(name, "take_over"), { driver })) this.robot = name;
  }

  end(name) {
    this.#controls?.release();
    this.#link.press(toRobot(name, "hand_back"), { driver });
  }

  #stop() {
    if (this.#isDriven) stop(toRobot(this.robot, "stop"));
  }

  // Input is never queued behind other input, but letting go always gets out.
  async #drive({ forward, turn }) {
    if (!this.#isDriven || (this.#isSending && (forward || turn))) return;
    const time = Math.max(...this.#offsets) + performance.now() / 1000;
    this.#isSending = true;
    if (!(await this.#link.post(toRobot(this.robot, "drive"), { driver, forward, turn, time })) && (forward || turn)) this.#controls.release();
    this.#isSending = false;
  }
}
