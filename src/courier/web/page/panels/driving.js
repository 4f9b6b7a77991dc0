// Who drives and at what level; what is asked for beside what the robot does; and where it thinks that leads.

import { $, deliberately, make, percent, setPressed, show, write } from "../dom.js";

const INTENTS = 3;
const ARC_RADIUS = 44; // the length of an arc at top speed, in the dial's units

export function showDriving(link, world, controls) {
  const levels = [...document.querySelectorAll("[data-level]")];
  const slider = $("help");
  let level = "autonomous";
  let takeoverLevel = "assisted";
  let help;

  const choose = (chosen) => {
    if (chosen === "autonomous") controls.release(); // or a key that is still down would take over again
    link.send({ type: "autonomy", level: chosen });
  };
  for (const button of levels) button.onclick = () => choose(button.dataset.level);
  $("take-over").onclick = () => choose(takeoverLevel);
  $("hand-back").onclick = deliberately(() => choose("autonomous"));
  slider.oninput = () => write($("help-text"), percent(slider.valueAsNumber));
  slider.onchange = () => link.send({ type: "autonomy", level, help: slider.valueAsNumber });
  slider.onpointerup = () => setTimeout(() => slider.blur()); // give the arrow keys back to driving
  link.on("notice", () => (help = undefined)); // the change may have been refused

  link.on("state", ({ teleop, robot, control_lock: lock }) => {
    $("driving").disabled = !teleop || lock === "taken";
    if (robot) showMotion("doing", robot.twist, world.robot);
    if (!teleop) return;
    level = teleop.level;
    const isTakenOver = level !== "autonomous";
    if (isTakenOver) takeoverLevel = level;
    if (help !== teleop.help) {
      slider.value = help = teleop.help;
      slider.oninput();
    }
    for (const button of levels) setPressed(button, button.dataset.level === level);
    show($("take-over"), !isTakenOver);
    show($("hand-back"), isTakenOver);
    write($("driver"), driver(teleop, lock), isTakenOver ? "operator" : "calm");
    showMotion("asked", isTakenOver ? teleop.asked : null, world.robot);
    show($("inferred"), level === "assisted");
    if (level === "assisted") showIntents(teleop.intents);
  });
}

function driver({ level, source }, lock) {
  if (level === "autonomous") return "The robot drives";
  if (source && source !== "console") return source === "joystick" ? "A joystick drives" : "A ROS tool drives";
  return { yours: "You drive", taken: "Another operator drives", free: "Waiting for a driver" }[lock];
}

function showMotion(name, twist, body) {
  const [speed, turnRate] = twist ?? [0, 0];
  write($(`${name}-speed`), twist ? figure(speed, 2) : "–");
  write($(`${name}-turn`), twist ? figure((turnRate * 180) / Math.PI, 0) : "–");
  $(`${name}-arc`).setAttribute("d", arc(speed / body.speed, turnRate / body.turn_rate));
}

// Rounded twice, so that a tiny negative number does not show as −0.
const figure = (value, digits) => Number(value.toFixed(digits)).toFixed(digits).replace("-", "−");

// On the dial, up is ahead and sideways is turning.
function arc(forward, turn) {
  const size = ARC_RADIUS / Math.max(1, Math.hypot(forward, turn));
  const [x, y] = [-turn * size, -forward * size].map(Math.round);
  return `M0 0Q0 ${y / 2} ${x} ${y}`;
}

function showIntents(intents) {
  const rows = intents.slice(0, INTENTS).map(({ name, at, probability }) => {
    const row = make("li");
    row.append(make("span", at ? name : "Nowhere in particular"), make("span", percent(probability)));
    row.style.setProperty("--share", percent(probability));
    return row;
  });
  $("intents").replaceChildren(...rows);
}
