// The map itself. It is drawn a little larger than the screen and then slid about, so a large world stays cheap.

import { colour } from "../dom.js";
import { FONT, disc, label, line, paint, posed } from "./pen.js";

const MARGIN_PX = 200;
const SETTLE_MS = 120; // after zooming, before it is drawn sharp again
const CROWN_M = 1.6;
const MAX_NAME = 32;
const LEAST_NAMED_PX = 40; // of a zone's width

export class Ground {
  #canvas;
  #world;
  #view;
  #traced = new WeakMap();
  #drawn = null;
  #settling;
  #scale;

  constructor(canvas, world, view) {
    [this.#canvas, this.#world, this.#view] = [canvas, world, view];
  }

  // Those of the floor that is shown.
  get #layers() {
    const { layers } = this.#world;
    if (!this.#traced.has(layers)) this.#traced.set(layers, layers.map((layer) => ({ ...layer, shapes: layer.shapes.map(toShape) })));
    return this.#traced.get(layers);
  }

  forget() {
    this.#drawn = null;
  }

  update() {
    const view = this.#view;
    const drawn = this.#drawn;
    if (drawn?.width !== view.width || drawn.height !== view.height) return this.#draw();
    const [left, top] = view.toScreen(...drawn.corner);
    if (view.scale !== this.#scale) {
      this.#scale = view.scale;
      clearTimeout(this.#settling);
      this.#settling = setTimeout(() => this.#draw(), SETTLE_MS);
    } else if (view.scale === drawn.scale && [left, top].some((edge) => Math.abs(edge + MARGIN_PX) > MARGIN_PX)) {
      return this.#draw();
    }
    this.#canvas.style.transform = `translate(${left}px, ${top}px) scale(${view.scale / drawn.scale})`;
  }

  #draw() {
    const view = this.#view;
    const { pen, inMetres, inPixels } = view.prepare(this.#canvas, MARGIN_PX);
    const [west, north] = view.toWorld(-MARGIN_PX, -MARGIN_PX);
    const [east, south] = view.toWorld(view.width + MARGIN_PX, view.height + MARGIN_PX);
    const isShown = ({ box }) => box[0] < east && box[2] > west && box[1] < north && box[3] > south;

    inMetres();
    const { bounds: [x0, y0, x1, y1], mapping, growing, zones, places } = this.#world;
    if (growing) drawGrowing(pen, growing, view.scale);
    if (!mapping) paint(pen, { fill: colour("ground") }, () => pen.rect(x0, y0, x1 - x0, y1 - y0));
    for (const layer of this.#layers) drawLayer(pen, layer, layer.shapes.filter(isShown), view.scale);
    drawZones(pen, zones, view.scale);
    for (const { marker } of places) if (marker) drawMarker(pen, marker, view.scale);
    inPixels();
    drawZoneNames(pen, zones, view);
    drawPlaces(pen, places, view);

    this.#drawn = { width: view.width, height: view.height, scale: view.scale, corner: [west, north] };
    this.#scale = view.scale;
    this.#canvas.style.width = `${view.width + 2 * MARGIN_PX}px`;
    this.#canvas.style.transform = `translate(${-MARGIN_PX}px, ${-MARGIN_PX}px)`;
  }
}

function toShape(rings) {
  const path = new Path2D();
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of rings) {
    for (let i = 0; i < ring.length; i += 2) {
      path[i ? "lineTo" : "moveTo"](ring[i], ring[i + 1]);
      for (const axis of [0, 1]) {
        box[axis] = Math.min(box[axis], ring[i + axis] - CROWN_M);
        box[axis + 2] = Math.max(box[axis + 2], ring[i + axis] + CROWN_M);
      }
    }
    path.closePath();
  }
  return { path, box };
}

function drawLayer(pen, layer, shapes, scale) {
  if (layer.kind === "tree") {
    paint(pen, { fill: layer.colour, alpha: 0.2 }, () => {
      for (const { box } of shapes) disc(pen, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, CROWN_M);
    });
  }
  const edge = layer.role === "surface" ? layer.colour : "#00000059";
  Object.assign(pen, { fillStyle: layer.colour, strokeStyle: edge, lineWidth: 1 / scale });
  for (const { path } of shapes) {
    pen.fill(path);
    pen.stroke(path);
  }
}

function drawGrowing(pen, { picture, pose, width, height }, scale) {
  pen.imageSmoothingQuality = "medium"; // or a thin wall falls between the pixels
  pen.imageSmoothingEnabled = width * scale < 2 * picture.width; // close up, the cells are shown as they are
  posed(pen, pose, () => pen.drawImage(picture, 0, 0, width, height));
}

const zoneColour = (kind) => colour(kind === "keep_out" ? "zone" : kind);

function drawZones(pen, zones, scale) {
  for (const { kind, shapes } of zones) {
    Object.assign(pen, { fillStyle: `${zoneColour(kind)}47`, strokeStyle: zoneColour(kind), lineWidth: 1.5 / scale });
    for (const { path } of shapes.map(toShape)) {
      pen.fill(path);
      pen.stroke(path);
    }
  }
}

function drawZoneNames(pen, zones, view) {
  for (const { name, kind, at, shapes } of zones.filter(({ name, shapes }) => name && shapes.length)) {
    const [{ box }, [left, top]] = [toShape(shapes[0]), view.toScreen(...at)];
    if ((box[2] - box[0] - 2 * CROWN_M) * view.scale > LEAST_NAMED_PX) label(pen, shortened(name), left, top + 4, zoneColour(kind));
  }
}

// A wedge that points out of its face.
function drawMarker(pen, pose, scale) {
  const size = Math.min(0.25, 6 / scale);
  posed(pen, pose, () => paint(pen, { fill: colour("robot") }, () => line(pen, [[0, size], [size, 0], [0, -size]])));
}

const shortened = (name) => (name.length > MAX_NAME ? `${name.slice(0, MAX_NAME - 1)}…` : name);

// A dot for each place, and its name above or below it, where that covers no other name or dot.
function drawPlaces(pen, places, view) {
  const isNear = (position, side) => Math.abs(position - side / 2) < side / 2 + 2 * MARGIN_PX;
  const dots = places
    .map(({ name, x, y }) => ({ name, centre: view.toScreen(x, y), half: [4, 4] }))
    .filter(({ centre }) => isNear(centre[0], view.width) && isNear(centre[1], view.height));
  const taken = [...dots];
  pen.font = FONT;
  for (const { name, centre: [left, top] } of dots) {
    paint(pen, { fill: colour("ink"), stroke: "white", width: 1.5 }, () => disc(pen, left, top, 4));
    const text = shortened(name);
    const half = [pen.measureText(text).width / 2 + 2, 8];
    const box = [top - 14, top + 14]
      .map((middle) => ({ centre: [left, middle], half }))
      .find((wanted) => !taken.some((other) => overlap(wanted, other)));
    if (!box) continue;
    taken.push(box);
    label(pen, text, left, box.centre[1] + 4, colour("ink"));
  }
}

const overlap = (a, b) =>
  [0, 1].every((axis) => Math.abs(a.centre[axis] - b.centre[axis]) < a.half[axis] + b.half[axis]);
