const element = (id) => document.getElementById(id);
const { track, people, traffic, plans, contacts, floors, bounds, box, outline, beliefs, blockage, opensAt } = JSON.parse(element("replay").textContent);
const style = getComputedStyle(document.body);
const colour = (name) => style.getPropertyValue(`--${name}`);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const START = track.t[0], END = track.t.at(-1), DURATION = END - START || 1;
const FOLLOW_SPAN_M = 12;
const PEOPLE_TAIL_S = 3;
const AXIS = { left: 34, bottom: 18, top: 6 }; // a chart's margins, in pixels
const FONT = `11px ${style.fontFamily}`;

let now = opensAt ?? END, showsBelief = true, playing = false, following = false, lastFrame = 0;

/** The index of the last of `times` that is not after `time`, or -1. */
function indexAt(times, time) {
  let low = -1, high = times.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle;
    else high = middle;
  }
  return low;
}

/** The index before now, and how far now has come toward the next. */
function between(times) {
  const i = Math.max(0, indexAt(times, now));
  return [i, (now - times[i]) / (times[i + 1] - times[i]) || 0];
}

const blend = (from, to, share) => from + share * ((to ?? from) - from);

function poseNow(xs, ys, yaws) {
  const [i, share] = between(track.t);
  const turn = (yaws[i + 1] ?? yaws[i]) - yaws[i];
  const yaw = yaws[i] + share * Math.atan2(Math.sin(turn), Math.cos(turn));
  return [blend(xs[i], xs[i + 1], share), blend(ys[i], ys[i + 1], share), yaw];
}

/** The largest of 1, 2, 5, 10, 20… that is at most `limit`. */
function roundStep(limit) {
  const power = 10 ** Math.floor(Math.log10(limit));
  return power * [5, 2, 1].find((digit) => digit * power <= limit * 1.0001);
}

/** A cleared canvas's context, in CSS pixels at the screen's full resolution, and its size. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { lineJoin: "round", lineCap: "round", font: FONT });
  return [pen, width, height];
}

function paint(pen, path, { fill, edge, width = 1, dash = [], alpha = 1 }) {
  pen.save();
  Object.assign(pen, { fillStyle: fill, strokeStyle: edge, lineWidth: width, globalAlpha: alpha });
  pen.setLineDash(dash);
  if (fill) pen.fill(path);
  if (edge) pen.stroke(path);
  pen.restore();
}

function line(xy) {
  const path = new Path2D();
  for (let i = 0; i < xy.length; i += 2) path.lineTo(xy[i], xy[i + 1]);
  return path;
}

function disc(x, y, radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

// The map

const interleave = (xs, ys) => xs.flatMap((x, i) => [x, ys[i]]);
const truePath = interleave(track.x, track.y), estimatedPath = interleave(track.est_x, track.est_y);
const wholePath = line(truePath);
const beliefTimes = beliefs.map((belief) => belief.t);
const beliefNow = () => beliefs[indexAt(beliefTimes, now + 0.01)];
const planTimes = plans.map((plan) => plan.t);
for (const layer of Object.values(floors).flatMap((floor) => floor.layers)) {
  layer.shape = new Path2D();
  layer.shape.addPath(new Path2D(layer.path), new DOMMatrix().scale(0.001));
}

/** The ground floor, and over it the one that the robot is on. */
const floorsNow = () => [...new Set([0, track.level[between(track.t)[0]]])].map((level) => floors[level]);

function drawMap() {
  const [pen, width, height] = surface(element("map"));
  const pose = poseNow(track.x, track.y, track.yaw), estimate = poseNow(track.est_x, track.est_y, track.est_yaw);
  const [west, south, east, north] = bounds;
  const fit = Math.min(width / (east - west), height / (north - south));
  const scale = following ? Math.max(1.5 * fit, Math.min(width, height) / FOLLOW_SPAN_M) : fit;
  const [x, y] = following ? pose : [(west + east) / 2, (south + north) / 2];
  const px = 1 / scale; // in metres

  pen.fillStyle = colour("ground");
  pen.fillRect(0, 0, width, height);
  const inMetres = (draw) => {
    pen.save();
    pen.transform(scale, 0, 0, -scale, width / 2 - x * scale, height / 2 + y * scale);
    draw();
    pen.restore();
  };
  inMetres(() => {
    for (const { shape, fill, edge, closeEdge } of floorsNow().flatMap((floor) => floor.layers)) {
      paint(pen, shape, { fill, edge: edge ?? (following && closeEdge), width: px });
    }
    for (const part of blockage) paint(pen, line(part), { fill: colour("contact"), edge: colour("contact"), width: 2 * px, alpha: 0.45 });
    drawPaths(pen, px, pose, estimate);
    if (showsBelief && beliefNow()) drawBelief(pen, px, beliefNow());
    drawTraffic(pen, px);
    drawPeople(pen, px);
  });
  drawPlaces(pen, ([placeX, placeY]) => [width / 2 + (placeX - x) * scale, height / 2 - (placeY - y) * scale]);
  inMetres(() => drawRobot(pen, px, pose, estimate));

  const bar = roundStep(90 * px);
  paint(pen, line([14, height - 14, 14 + bar * scale, height - 14]), { edge: colour("ink"), width: 2 });
  pen.fillStyle = colour("ink");
  pen.fillText(`${bar} m`, 14, height - 21);
}

function drawPaths(pen, px, pose, estimate) {
  const sofar = (xy, [x, y]) => line([...xy.slice(0, 2 * indexAt(track.t, now) + 2), x, y]);
  const plan = plans[indexAt(planTimes, now)];
  paint(pen, wholePath, { edge: colour("robot"), width: 2 * px, alpha: 0.18 });
  if (plan) paint(pen, line(plan.xy), { edge: colour("plan"), width: 2.2 * px });
  paint(pen, sofar(truePath, pose), { edge: colour("robot"), width: 4 * px });
  paint(pen, sofar(estimatedPath, estimate), { edge: colour("estimate"), width: 1.6 * px, dash: [4 * px, 5 * px] });
}

/** Each frame has x, y, yaw, length and width for every vehicle. One glides to where the next frame has it. */
function drawTraffic(pen, px) {
  const rows = (frame = []) => Array.from({ length: frame.length / 5 }, (_, i) => frame.slice(5 * i, 5 * i + 5));
  const [frame, share] = between(people.t), later = rows(traffic[frame + 1]);
  for (const [x, y, yaw, length, width] of rows(traffic[frame])) {
    const next = later.find((other) => other[3] === length && Math.hypot(other[0] - x, other[1] - y) < length && Math.cos(other[2] - yaw) > 0);
    const [body, placed] = [new Path2D(), new Path2D()];
    body.roundRect(-length / 2, -width / 2, length, width, width / 4);
    placed.addPath(body, new DOMMatrix().translate(blend(x, next?.[0], share), blend(y, next?.[1], share)).rotate((yaw * 180) / Math.PI));
    paint(pen, placed, { fill: colour("traffic"), edge: "white", width: px });
  }
}

function drawPeople(pen, px) {
  const [frame, share] = between(people.t), tailFrame = indexAt(people.t, now - PEOPLE_TAIL_S);
  for (const { first, xy } of people.walks) {
    const i = 2 * (frame - first);
    if (i < 0 || i >= xy.length) continue;
    const x = blend(xy[i], xy[i + 2], share), y = blend(xy[i + 1], xy[i + 3], share);
    const tail = line([...xy.slice(2 * Math.max(0, tailFrame - first), i + 2), x, y]);
    paint(pen, tail, { edge: colour("people"), width: 2 * px, alpha: 0.3 });
    paint(pen, disc(x, y, Math.max(people.radius, 3.5 * px)), { fill: colour("people"), edge: "white", width: px });
  }
}

function drawRobot(pen, px, pose, estimate) {
  const [m, n, a, b] = box;
  const placed = ([x, y, yaw], xy) => {
    const path = new Path2D();
    path.addPath(line(xy), new DOMMatrix().translate(x, y).rotate((yaw * 180) / Math.PI));
    return path;
  };
  const nose = [m + 0.1 * a, n + 0.6 * b, m + 0.7 * a, n, m + 0.1 * a, n - 0.6 * b];
  // The body keeps its true size, so from afar a halo shows where it is.
  if (a < 8 * px) paint(pen, disc(pose[0], pose[1], 10 * px), { fill: "#fffb", edge: colour("robot"), width: 2 * px });
  paint(pen, placed(estimate, outline), { edge: colour("estimate"), width: 1.5 * px });
  paint(pen, placed(pose, outline), { fill: colour("robot"), edge: colour("robot"), width: px });
  if (a > 5 * px) paint(pen, placed(pose, nose), { edge: "white", width: 2 * px });
  for (const time of contacts.filter((time) => time <= now)) {
    const i = indexAt(track.t, time);
    paint(pen, disc(track.x[i], track.y[i], 13 * px), { edge: colour("contact"), width: 2.5 * px });
  }
}

/** A dot for each place, and its name where that covers no other. */
function drawPlaces(pen, toScreen) {
  const taken = [];
  pen.save();
  Object.assign(pen, { textAlign: "center", fillStyle: colour("ink"), strokeStyle: "white", lineWidth: 3 });
  for (const { name, xy } of floorsNow().flatMap((floor) => floor.places)) {
    const [x, y] = toScreen(xy), half = pen.measureText(name).width / 2;
    paint(pen, disc(x, y, 3), { fill: colour("ink"), edge: "white" });
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half + 6 && Math.abs(other.y - y) < 16)) continue;
    taken.push({ x, y, half });
    pen.strokeText(name, x, y - 14);
    pen.fillText(name, x, y - 14);
  }
  pen.restore();
}

// The charts

const charts = [...document.querySelectorAll(".chart")].map((figure) => ({
  canvas: figure.querySelector("canvas"),
  cursor: figure.querySelector(".cursor"),
  readouts: [...figure.querySelectorAll("[data-column]")],
  ceiling: Number(figure.dataset.ceiling ?? Infinity),
}));
const timeToX = (time, width) => AXIS.left + ((time - START) / DURATION) * (width - AXIS.left);

function drawChart({ canvas, readouts, ceiling }) {
  const [pen, width, height] = surface(canvas);
  const values = readouts.flatMap((readout) => track[readout.dataset.column]).filter((value) => value !== null);
  const low = Math.min(0, ...values), high = Math.min(ceiling, Math.max(0.1, ...values) * 1.05);
  const toY = (value) => AXIS.top + ((high - value) / (high - low)) * (height - AXIS.top - AXIS.bottom);

  Object.assign(pen, { fillStyle: colour("muted"), textAlign: "right", textBaseline: "middle" });
  const step = roundStep((high - low) / 2);
  for (let tick = Math.ceil(low / step) * step; tick <= high; tick += step) {
    paint(pen, line([AXIS.left, toY(tick), width, toY(tick)]), { edge: colour("line") });
    pen.fillText(Number(tick.toFixed(3)), AXIS.left - 6, toY(tick));
  }
  pen.textAlign = "center";
  const seconds = roundStep((DURATION * 120) / width);
  for (let tick = Math.ceil(START / seconds) * seconds; timeToX(tick, width) < width - 16; tick += seconds) {
    pen.fillText(`${Number(tick.toFixed(2))} s`, timeToX(tick, width), height - 6);
  }
  for (const { dataset } of readouts) {
    const path = new Path2D(), column = track[dataset.column];
    column.forEach((value, i) => {
      if (value === null) return;
      path[column[i - 1] === null ? "moveTo" : "lineTo"](timeToX(track.t[i], width), toY(value));
    });
    paint(pen, path, { edge: colour(dataset.colour), width: 1.5 });
  }
}

// The controls

const events = [...document.querySelectorAll("[data-time]")];
const eventTimes = events.map((event) => Number(event.dataset.time));

function show(time) {
  now = clamp(time, START, END);
  drawMap();
  tellBelief(beliefNow());
  element("scrub").value = now;
  element("clock").value = `${now.toFixed(1)} s`;
  const row = indexAt(track.t, now), latest = indexAt(eventTimes, now + 1e-3);
  for (const { canvas, cursor, readouts } of charts) {
    cursor.style.left = `${timeToX(now, canvas.clientWidth)}px`;
    for (const readout of readouts) readout.textContent = track[readout.dataset.column][row]?.toFixed(2) ?? "–";
  }
  events.forEach((event, i) => event.classList.toggle("current", i === latest));
}

function play(on) {
  cancelAnimationFrame(playing);
  element("play").textContent = on ? "Pause" : "Play";
  lastFrame = performance.now();
  playing = on && requestAnimationFrame(advance);
}

function advance() {
  const elapsed = Math.min(0.25, (performance.now() - lastFrame) / 1000); // a hidden tab must not skip ahead
  const next = now + elapsed * element("rate").value;
  play(next < END);
  show(next);
}

function follow(on) {
  following = on;
  element("whole").setAttribute("aria-pressed", !on);
  element("follow").setAttribute("aria-pressed", on);
  show(now);
}

Object.assign(element("scrub"), { min: START, max: END, oninput: ({ target }) => show(target.valueAsNumber) });
element("whole").onclick = () => follow(false);
element("follow").onclick = () => follow(true);
element("seen").onclick = ({ target }) => {
  target.setAttribute("aria-pressed", (showsBelief = !showsBelief));
  show(now);
};
element("play").onclick = () => {
  if (now >= END) show(START);
  play(!playing);
};
events.forEach((event, i) => {
  event.onclick = () => {
    play(false);
    show(eventTimes[i]);
    element("map").scrollIntoView({ behavior: "smooth", block: "nearest" });
  };
});
for (const { canvas } of charts) {
  canvas.parentElement.onpointerdown = canvas.parentElement.onpointermove = ({ buttons, clientX }) => {
    const { left, width } = canvas.getBoundingClientRect();
    if (buttons) show(START + (DURATION * (clientX - left - AXIS.left)) / (width - AXIS.left));
  };
}
new ResizeObserver(() => {
  charts.forEach(drawChart);
  show(now);
}).observe(document.querySelector(".stage"));
