// The stick on the map, for a finger or a mouse. It is centred where it is first touched, so a tap moves nothing.

import { $ } from "../dom.js";
import { shaped } from "./axis.js";

const TRAVEL_PX = 44;

export class Stick {
  #grip = null;
  #offset = [0, 0];

  constructor(changed) {
    const stick = $("stick");
    stick.addEventListener("pointerdown", (event) => {
      if (this.#grip || event.button !== 0) return;
      this.#grip = event;
      stick.setPointerCapture(event.pointerId);
    });
    stick.addEventListener("pointermove", (event) => {
      if (event.pointerId !== this.#grip?.pointerId) return;
      const wasCentred = !this.#isPushed;
      const offset = [event.clientX - this.#grip.clientX, event.clientY - this.#grip.clientY];
      this.#move(offset.map((pixels) => pixels / Math.max(TRAVEL_PX, Math.hypot(...offset))));
      if (wasCentred) changed(); // later moves go with the repeats, since a screen reports far more often
    });
    stick.addEventListener("lostpointercapture", (event) => {
      if (event.pointerId !== this.#grip?.pointerId) return;
      this.release();
      changed();
    });
    stick.addEventListener("contextmenu", (event) => {
      event.preventDefault(); // a finger that rests on it is no call for a menu
      event.stopPropagation();
    });
  }

  read() {
    return { forward: shaped(-this.#offset[1]), turn: shaped(-this.#offset[0]) };
  }

  release() {
    this.#grip = null;
    this.#move([0, 0]);
  }

  get #isPushed() {
    return this.#offset.some(shaped);
  }

  #move(offset) {
    this.#offset = offset;
    $("knob").style.translate = offset.map((share) => `${share * TRAVEL_PX}px`).join(" ");
  }
}
