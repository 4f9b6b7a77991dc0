// What moves on the map. Each function draws one thing, the lowest first.

import { colour, percent } from "../dom.js";
import { disc, label, line, paint, posed } from "./pen.js";

const FIELD_TONES = { clear: "good", slowed: "warning", protective_stop: "danger", emergency_stop: "danger" };
const LEAST_ROBOT_PX = 18; // on a map that is zoomed far out it is drawn larger than life
const LEAST_PROBABILITY = 0.1;

// `pose` is the robot's, eased from one state to the next.
export function drawOverlays(canvas, view, state, pose, body, sketch) {
  const { pen, inMetres, inPixels } = view.prepare(canvas);
  const pixel = 1 / view.scale;
  inMetres();
  if (state.mission?.plan) drawPlan(pen, state.mission.plan, pixel);
  if (state.field) drawField(pen, state.field, body, state.safety);
  if (state.vehicles) drawVehicles(pen, state.vehicles, pixel);
  if (state.people) drawPeople(pen, state.people, pixel);
  if (state.scan) drawScan(pen, state.scan, pixel);
  if (pose) drawRobot(pen, pose, body, pixel);
  if (pose && state.position) drawUncertainty(pen, pose, state.position, pixel);
  inPixels();
  if (state.mission?.goal && state.mission.goal_level === state.level) drawGoal(pen, view.toScreen(...state.mission.goal));
  if (state.teleop) drawIntents(pen, view, state.teleop.intents);
  if (sketch) drawSketch(pen, sketch.map((corner) => view.toScreen(...corner)));
}

function drawPlan(pen, plan, pixel) {
  paint(pen, { stroke: "white", width: 6 * pixel }, () => line(pen, plan));
  paint(pen, { stroke: colour("plan"), width: 3.5 * pixel }, () => line(pen, plan));
}

function drawUncertainty(pen, [x, y], { major, minor, angle }, pixel) {
  const ellipse = () => pen.ellipse(x, y, major, minor, angle, 0, 2 * Math.PI);
  paint(pen, { fill: colour("robot"), alpha: 0.08 }, ellipse);
  paint(pen, { stroke: "white", width: 1.2 * pixel, alpha: 0.7 }, ellipse); // it is often smaller than the robot
  paint(pen, { stroke: colour("robot"), width: 1.2 * pixel, dash: [4 * pixel, 4 * pixel] }, ellipse);
}

// The body at every pose on the way to a stop, grown by the gate's margin.
function drawField(pen, poses, { outline, margin }, { mode, cause }) {
  const tone = cause === "no_command" ? "calm" : FIELD_TONES[mode];
  // An arc round each corner of the outline, which runs anticlockwise, from one side's normal to the next's.
  const normal = ([x, y], [toX, toY]) => Math.atan2(x - toX, toY - y);
  const arcs = outline.map((at, i) => [...at, margin, normal(outline.at(i - 1), at), normal(at, outline[i + 1] ?? outline[0])]);
  paint(pen, { fill: colour(tone), alpha: 0.35 }, () => {
    for (const pose of poses) {
      posed(pen, pose, () => {
        pen.moveTo(...outline[0]);
        for (const arc of arcs) pen.arc(...arc);
      });
    }
  });
}

// Each person comes as x, y, radius and doubt, for now and for some moments ahead.
function drawPeople(pen, people, pixel) {
  paint(pen, { fill: colour("people"), alpha: 0.11 }, () => {
    for (const [x, y, radius, doubt] of people.flatMap((moments) => moments.slice(1))) disc(pen, x, y, radius + doubt);
  });
  paint(pen, { stroke: colour("people"), width: 1.5 * pixel, dash: [2 * pixel, 4 * pixel] }, () => {
    for (const moments of people) line(pen, moments);
  });
  paint(pen, { fill: colour("people"), stroke: "white", width: 1.5 * pixel }, () => {
    for (const [[x, y, radius]] of people) disc(pen, x, y, Math.max(radius, 3.5 * pixel));
  });
}

function drawVehicles(pen, vehicles, pixel) {
  paint(pen, { fill: colour("traffic"), stroke: "white", width: 1.5 * pixel }, () => {
    for (const [x, y, yaw, length, width] of vehicles) {
      posed(pen, [x, y, yaw], () => pen.roundRect(-length / 2, -width / 2, length, width, width / 4));
    }
  });
}

function drawScan(pen, points, pixel) {
  const side = Math.min(Math.max(0.1, 1.5 * pixel), 3 * pixel);
  pen.fillStyle = colour("scan");
  for (const [x, y] of points) pen.fillRect(x - side / 2, y - side / 2, side, side);
}

export function drawRobot(pen, pose, body, pixel, tone = "robot") {
  const grown = Math.max(1, (LEAST_ROBOT_PX * pixel) / body.length);
  const [length, width] = [body.length * grown, body.width * grown];
  posed(pen, pose, () => {
    const corners = body.outline.map(([x, y]) => [x * grown, y * grown]), front = body.front * grown;
    paint(pen, { fill: colour(tone), stroke: "white", width: 1.5 * pixel }, () => line(pen, [...corners, corners[0]]));
    paint(pen, { stroke: "white", width: width / 12 }, () =>
      line(pen, [[front - 0.3 * length, width / 5], [front - 0.13 * length, 0], [front - 0.3 * length, -width / 5]]),
    );
  });
}

function drawGoal(pen, [left, top]) {
  paint(pen, { fill: "white", stroke: colour("plan"), width: 3 }, () => disc(pen, left, top, 7.5));
  paint(pen, { fill: colour("plan") }, () => disc(pen, left, top, 3));
}

function drawSketch(pen, corners) {
  paint(pen, { fill: colour("zone"), alpha: 0.2 }, () => line(pen, corners));
  paint(pen, { stroke: colour("zone"), width: 2, dash: [6, 5] }, () => line(pen, [...corners, ...corners.slice(0, 1)]));
  paint(pen, { fill: "white", stroke: colour("zone"), width: 2 }, () => corners.forEach(([x, y]) => disc(pen, x, y, 5)));
}

function drawIntents(pen, view, intents) {
  for (const { at, probability } of intents.filter(({ at, probability }) => at && probability >= LEAST_PROBABILITY)) {
    const [left, top] = view.toScreen(...at);
    const radius = 7 + 9 * probability;
    const ring = () => disc(pen, left, top, radius);
    paint(pen, { fill: colour("operator"), alpha: 0.2 }, ring);
    paint(pen, { stroke: colour("operator"), width: 2, alpha: 0.3 + 0.7 * probability }, ring);
    label(pen, percent(probability), left, top + radius + 14, colour("operator"));
  }
}
