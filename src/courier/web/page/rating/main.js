// Plays two clips of one encounter over and over, and sends which was better.

import { $, colour, deliberately, show, write } from "../dom.js";
import { disc, line, paint, posed } from "../map/pen.js";

const STEP_MS = 100;
const REST_STEPS = 10;
const WIDTH_M = 14;
const PERSON_M = 0.2;
const JUMP_M = 1; // someone who has left comes back as another
const KEYS = { ArrowLeft: "a", ArrowRight: "b", ArrowDown: "neither" };

let question;
let began;

async function ask(path, method) {
  question = await fetch(path, { method }).then((answer) => answer.json()).catch(() => ({ lost: true }));
  began = performance.now();
  show(document.querySelector("main"), question.clips);
  const ending = question.over ? "That was the last. Thank you." : "The command has ended. Your answers so far are kept.";
  write($("subject"), question.clips ? `${question.answered} of ${question.wanted} answered. The robot is blue, and people are pink.` : ending);
}

const answer = (side) => question?.clips && ask(`api/question/${question.number}/${side}`, "POST");
for (const side of Object.values(KEYS)) $(side).onclick = deliberately(() => answer(side));
addEventListener("keydown", ({ key, repeat }) => key in KEYS && !repeat && answer(KEYS[key]));

const between = (from, to, share) => from.map((value, axis) => (Math.abs(to[axis] - value) > JUMP_M ? value : value + share * (to[axis] - value)));

function draw(canvas, { robot, people, things }, steps) {
  const [pen, scale] = [canvas.getContext("2d"), canvas.width / WIDTH_M];
  const [step, next] = [0, 1].map((ahead) => Math.min(Math.floor(steps) + ahead, robot.length - 1));
  pen.reset();
  pen.setTransform(scale, 0, 0, -scale, canvas.width / 2, canvas.height / 2 + scale * robot[0][1]);
  paint(pen, { fill: colour("muted") }, () => things.forEach((thing) => disc(pen, ...thing)));
  paint(pen, { stroke: colour("robot"), width: 0.04, alpha: 0.5 }, () => line(pen, robot.slice(0, step + 1)));
  paint(pen, { fill: colour("people") }, () => people[step].forEach((xy, n) => disc(pen, ...between(xy, people[next][n], steps % 1), PERSON_M)));
  posed(pen, between(robot[step], robot[next], steps % 1), () => paint(pen, { fill: colour("robot") }, () => line(pen, question.outline)));
}

function play(now) {
  if (question?.clips) {
    const steps = (Math.max(0, now - began) / STEP_MS) % (Math.max(...question.clips.map(({ robot }) => robot.length)) + REST_STEPS);
    question.clips.forEach((clip, side) => draw($(`clip-${"ab"[side]}`), clip, steps));
  }
  requestAnimationFrame(play);
}

await ask("api/question", "GET");
requestAnimationFrame(play);
