// A gamepad with the standard layout: the left stick drives while the left bumper is held, and B stops.

import { $, show } from "../dom.js";
import { shaped } from "./axis.js";

const DEAD_MAN = 4;
const STOP = 1;
const POLL_MS = 16; // a gamepad raises no events of its own

const connected = () => [...(navigator.getGamepads?.() ?? [])].filter((pad) => pad?.mapping === "standard");
const pressing = (button) => connected().find((pad) => pad.buttons[button]?.pressed);

export class Pad {
  #isArmed = false; // the dead-man button has been seen up since the last release
  #polling;

  constructor(changed, stop) {
    let wasStopping = false;
    let wasPushed = false;
    const poll = () => {
      const isStopping = Boolean(pressing(STOP));
      if (isStopping && !wasStopping) stop();
      this.#isArmed ||= !pressing(DEAD_MAN);
      const isPushed = Object.values(this.read()).some(Boolean);
      if (isPushed !== wasPushed) changed();
      [wasStopping, wasPushed] = [isStopping, isPushed];
    };
    for (const name of ["gamepadconnected", "gamepaddisconnected"]) {
      addEventListener(name, () => {
        this.release();
        clearInterval(this.#polling);
        if (connected().length) this.#polling = setInterval(poll, POLL_MS);
        if ($("gamepad")) show($("gamepad"), connected().length);
      });
    }
  }

  read() {
    const pad = this.#isArmed && document.hasFocus() && pressing(DEAD_MAN);
    return pad ? { forward: shaped(-pad.axes[1]), turn: shaped(-pad.axes[0]) } : { forward: 0, turn: 0 };
  }

  release() {
    this.#isArmed = false;
  }
}
