// Turns keys, a gamepad and the stick into `drive` messages, and makes sure that none outlives the hand that gave it.

import { $ } from "../dom.js";
import { Pad } from "./gamepad.js";
import { Keys } from "./keys.js";
import { Stick } from "./stick.js";

const REPEAT_MS = 50; // the server forgets an input after 200 ms

export class Controls {
  #link;
  #devices;
  #isDriving = false;

  constructor(link) {
    this.#link = link;
    const changed = () => this.#send();
    const stop = () => {
      link.stop();
      this.release();
    };
    this.#devices = [new Keys(changed, stop), new Stick(changed), new Pad(changed, stop)];
    setInterval(changed, REPEAT_MS);

    // A finger that lands while another is on the stick makes no click. Enter makes a click with no pointer.
    $("stop").addEventListener("pointerdown", stop);
    $("stop").addEventListener("click", (event) => event.detail === 0 && stop());

    const release = () => this.release();
    for (const name of ["blur", "pagehide", "contextmenu"]) addEventListener(name, release);
    document.addEventListener("visibilitychange", release);
    link.on("lost", release);
    link.on("state", ({ safety }) => safety?.mode === "emergency_stop" && release());
  }

  // Whatever is held counts for nothing until it is let go and pressed again.
  release() {
    for (const device of this.#devices) device.release();
    this.#send();
  }

  #send() {
    const input = this.#devices.map((device) => device.read()).find(({ forward, turn }) => forward || turn);
    if (input || this.#isDriving) this.#link.send({ type: "drive", forward: 0, turn: 0, ...input });
    this.#isDriving = Boolean(input);
  }
}
