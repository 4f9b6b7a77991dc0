// The live map: what it shows, and when it is drawn. It raises "tap" with a position in metres, and "drawn".

import { $, clamp, setPressed, write } from "../dom.js";
import { listenToGestures } from "./gestures.js";
import { Ground } from "./ground.js";
import { drawOverlays } from "./overlays.js";
import { Viewport } from "./viewport.js";

const STATE_MS = 100;
const REST_PER_WORK = 4;
const LEAST_REST_MS = 15;
const MOST_REST_MS = 400;
const FOLLOWING_SCALE = 36; // pixels a metre, at least, when following begins
const UNSEEN_PX = 0.5; // a motion that is not worth easing
// With no graphics processor, the frames between two states would take half a core from the simulator.
const HAS_GPU = Boolean(document.createElement("canvas").getContext("webgl", { failIfMajorPerformanceCaveat: true }));
const IS_EASED = HAS_GPU && !matchMedia("(prefers-reduced-motion)").matches;

export class MapView extends EventTarget {
  sketch = null; // the corners of a zone that is being drawn
  #world;
  #ground;
  #state = {};
  #move = null; // of the robot, from one pose to the next
  #isFollowing = false;
  #isStale = false;
  #isDrawing = false;

  constructor(link, world) {
    super();
    this.#world = world;
    const view = (this.view = new Viewport(world));
    this.#ground = new Ground($("ground"), world, view);
    const measure = () => Object.assign(view, { width: $("live").clientWidth, height: $("live").clientHeight });
    measure();
    view.fit();
    this.#follow(true);

    const redrawn = (change) => (...given) => {
      change(...given);
      this.#redraw();
    };
    new ResizeObserver(redrawn(measure)).observe($("live"));
    link.on("state", redrawn((state) => this.#take(state)));
    world.addEventListener("changed", redrawn(() => this.#ground.forget()));
    listenToGestures($("live"), {
      pan: redrawn((right, down) => {
        this.#follow(false);
        view.pan(right, down);
      }),
      zoom: redrawn((factor, pivot) => view.zoom(factor, pivot)),
      tap: (left, top) => this.dispatchEvent(new CustomEvent("tap", { detail: view.toWorld(left, top) })),
    });
    $("zoom-in").onclick = redrawn(() => view.zoom(1.6));
    $("zoom-out").onclick = redrawn(() => view.zoom(1 / 1.6));
    $("follow").onclick = redrawn(() => this.#follow(!this.#isFollowing));
    $("fit").onclick = redrawn(() => {
      this.#follow(false);
      view.fit();
    });
  }

  lookAt(x, y) {
    this.#follow(false);
    Object.assign(this.view, { x, y });
    this.#redraw();
  }

  showSketch(corners) {
    this.sketch = corners;
    this.#redraw();
  }

  #follow(isFollowing) {
    this.#isFollowing = isFollowing;
    setPressed($("follow"), isFollowing);
    if (isFollowing) this.view.scale = Math.max(this.view.scale, FOLLOWING_SCALE);
  }

  #take(state) {
    this.#state = state;
    if (!state.robot) return;
    const [to, now] = [state.robot.pose, performance.now()];
    const from = this.#poseAt(now) ?? to;
    const movedM = Math.hypot(to[0] - from[0], to[1] - from[1], turn(from, to) * this.#world.robot.length);
    const isSeen = movedM * this.view.scale > UNSEEN_PX;
    this.#move = { from, to, ends: IS_EASED && isSeen ? now + STATE_MS : now };
  }

  #poseAt(now) {
    if (!this.#move) return null;
    const { from, to, ends } = this.#move;
    const left = Math.max(0, ends - now) / STATE_MS;
    return [to[0] - left * (to[0] - from[0]), to[1] - left * (to[1] - from[1]), to[2] - left * turn(from, to)];
  }

  // After each frame it rests for longer than the frame took, so that on a slow computer the map never holds up a key.
  async #redraw() {
    this.#isStale = true;
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    try {
      while (this.#isStale) {
        await new Promise(requestAnimationFrame);
        const began = performance.now();
        this.#isStale = began < this.#move?.ends;
        this.#draw(began);
        await pause(0); // the browser paints meanwhile
        await pause(clamp(REST_PER_WORK * (performance.now() - began), LEAST_REST_MS, MOST_REST_MS));
      }
    } finally {
      this.#isDrawing = false;
    }
  }

  #draw(now) {
    const pose = this.#poseAt(now);
    if (pose && this.#isFollowing) [this.view.x, this.view.y] = pose;
    this.#ground.update();
    drawOverlays($("live"), this.view, this.#state, pose, this.#world.robot, this.sketch);
    showScale(this.view.scale);
    this.dispatchEvent(new Event("drawn"));
  }
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const turn = (from, to) => Math.atan2(Math.sin(to[2] - from[2]), Math.cos(to[2] - from[2]));

function showScale(scale) {
  const decade = 10 ** Math.floor(Math.log10(90 / scale));
  const metres = [5, 2, 1].map((digit) => digit * decade).find((length) => length * scale <= 90) ?? decade;
  $("scale").style.width = `${metres * scale}px`;
  write($("scale"), `${Number(metres.toPrecision(1))} m`);
}
