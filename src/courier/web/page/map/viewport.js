// Which part of the world is on the screen. North is up, and `scale` is in pixels a metre.

import { clamp } from "../dom.js";

const MAX_SCALE = 240;

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  width = 1;
  height = 1;
  #world;

  constructor(world) {
    this.#world = world;
  }

  toScreen(x, y) {
    return [this.width / 2 + (x - this.x) * this.scale, this.height / 2 - (y - this.y) * this.scale];
  }

  toWorld(left, top) {
    return [this.x + (left - this.width / 2) / this.scale, this.y - (top - this.height / 2) / this.scale];
  }

  pan(right, down) {
    const [west, south, east, north] = this.#world.bounds;
    this.x = clamp(this.x - right / this.scale, west, east);
    this.y = clamp(this.y + down / this.scale, south, north);
  }

  // What is at `pivot` on the screen stays there.
  zoom(factor, pivot = [this.width / 2, this.height / 2]) {
    const held = this.toWorld(...pivot);
    this.scale = clamp(this.scale * factor, Math.min(this.#wholeScale / 2, this.scale), MAX_SCALE);
    const [left, top] = this.toScreen(...held);
    this.pan(pivot[0] - left, pivot[1] - top);
  }

  fit() {
    const [west, south, east, north] = this.#world.bounds;
    [this.x, this.y, this.scale] = [(west + east) / 2, (south + north) / 2, this.#wholeScale];
  }

  get #wholeScale() {
    const [west, south, east, north] = this.#world.bounds;
    return 0.9 * Math.min(this.width / (east - west), this.height / (north - south));
  }

  // Clears a canvas that reaches `margin` pixels past each edge, and gives the two ways to draw on it.
  prepare(canvas, margin = 0) {
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [this.width, this.height].map((side) => Math.round((side + 2 * margin) * ratio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = canvas.getContext("2d");
    pen.reset();
    pen.lineJoin = pen.lineCap = "round";
    const pixels = new DOMMatrix().scale(ratio).translate(margin, margin);
    const metres = pixels.translate(...this.toScreen(0, 0)).scale(this.scale, -this.scale);
    return { pen, inPixels: () => pen.setTransform(pixels), inMetres: () => pen.setTransform(metres) };
  }
}
