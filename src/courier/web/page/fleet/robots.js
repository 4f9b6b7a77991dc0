// The list of robots: state, charge, link and leases, and what an operator can do to each.

import { $, deliberately, percent, setPressed, show, write } from "../dom.js";
import { duration, inWords, joined, keptList } from "./entries.js";
import { toRobot } from "./link.js";
import { stop } from "./stop.js";

const LOW_CHARGE = 0.2;
const PHASES = { to_pickup: "Collecting", to_dropoff: "Delivering", to_goal: "Parking", awaiting_code: "At the door" };

export function showRobots(link, map, takeover) {
  const showAll = keptList($("robots"), "robot-entry", (name, part) => {
    write(part(".name"), name);
    part(".name").onclick = () => map.follow(name);
    part(".clear").onclick = () => {
      const question = `Have you seen that ${name} is in no door, lift, passage or place? Other robots will drive in.`;
      if (confirm(question)) link.post(toRobot(name, "clear"));
    };
    part(".remove").onclick = () => {
      const question = `Has ${name} left for good, and is it in nobody's way? Every order aboard it will end as failed.`;
      if (confirm(question)) link.post(toRobot(name, "remove"));
    };
    part(".halt").onclick = () => stop(toRobot(name, "stop"));
    part(".take").onclick = deliberately(() => takeover.begin(name));
    part(".give").onclick = deliberately(() => takeover.end(name));
    return (robot) => {
      const { charge, place, level, aboard, reason, leases, blocking, stopped } = robot;
      setPressed(part(".name"), map.followed === name);
      write(part(".tag"), ...condition(robot));
      write(part(".charge"), charge === null ? "–" : percent(charge), charge !== null && charge < LOW_CHARGE ? "danger" : "none");
      write(part(".doing"), joined(place && `For ${place}`, level && map.floorName(level), aboard.length && `${aboard.length} aboard`, !stopped && robot.link === "ok" && reason));
      write(part(".leases"), leases.length ? `Holds ${leases.join(", ")}` : "");
      show(part(".clear"), blocking);
      show(part(".remove"), robot.link !== "ok");
      show(part(".halt"), !stopped || robot.link !== "ok");
      show(part(".take"), robot.link === "ok" && !(robot.taken_over && takeover.robot === name));
      show(part(".give"), robot.taken_over);
    };
  });
  link.on("state", ({ robots }) => {
    const linked = robots.filter(({ link }) => link === "ok").length;
    write($("linked"), `${linked} of ${robots.length} in touch`, linked === robots.length ? "good" : "warning");
    showAll(robots, ({ name }) => name);
  });
}

function condition({ link, silent_s: silent, stopped, paused, phase, aboard, taken_over: isDriven }) {
  if (link !== "ok") return [silent === null ? "Not heard yet" : `Silent for ${duration(silent)}`, "warning"];
  if (stopped) return ["Stopped", "danger"];
  if (isDriven) return ["Driven by hand", "operator"];
  if (paused) return ["Paused", "warning"];
  if (phase === "idle" || phase === "done") return [aboard.length ? "Waiting" : "Idle", "calm"];
  return [PHASES[phase] ?? inWords(phase), phase === "failed" ? "warning" : "good"];
}
