// The keyboard. Keys are known by their position, so the same four drive in any layout.

import { dismiss } from "../dom.js";

const DIRECTIONS = {
  KeyW: "ahead", ArrowUp: "ahead", KeyS: "back", ArrowDown: "back",
  KeyA: "left", ArrowLeft: "left", KeyD: "right", ArrowRight: "right",
};
const GENTLE = { forward: 0.6, turn: 0.5 }; // shares of the robot's limits
const FAST = { forward: 1, turn: 0.8 };

const isTyping = ({ target }) => target.matches?.("input:not([type=range]), textarea");
const isChoosing = ({ target, code }) => target.matches?.(code.startsWith("Arrow") ? "select, input" : "select");
const isStop = (event) => event.code === "Escape" || (event.code === "Space" && !isTyping(event) && !isChoosing(event));

export class Keys {
  #held = new Set();
  #isFast = false;

  constructor(changed, stop) {
    addEventListener("keydown", (event) => {
      if (isStop(event)) {
        event.preventDefault();
        if (!event.repeat && !(event.code === "Escape" && !this.#held.size && dismiss())) stop();
        return;
      }
      if (event.ctrlKey || event.metaKey || event.altKey) {
        this.release(); // a shortcut may swallow the release of a key
      } else if (event.code in DIRECTIONS && !isTyping(event) && !isChoosing(event)) {
        event.preventDefault();
        if (!event.repeat) this.#held.add(event.code);
      }
      this.#isFast = event.shiftKey;
      if (!event.repeat) changed();
    });
    addEventListener("keyup", (event) => {
      if (isStop(event)) event.preventDefault(); // or Space would also press the button in focus, such as Reset
      this.#held.delete(event.code);
      this.#isFast = event.shiftKey;
      changed();
    });
  }

  read() {
    const held = new Set([...this.#held].map((code) => DIRECTIONS[code]));
    const pace = this.#isFast ? FAST : GENTLE;
    return {
      forward: pace.forward * (held.has("ahead") - held.has("back")),
      turn: pace.turn * (held.has("left") - held.has("right")),
    };
  }

  release() {
    this.#held.clear();
  }
}
