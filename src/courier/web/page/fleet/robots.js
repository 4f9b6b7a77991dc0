// The list of robots: state, charge, link and leases.

import { $, percent, setPressed, show, write } from "../dom.js";
import { duration, inWords, joined, keptList } from "./entries.js";

const LOW_CHARGE = 0.2;
const PHASES = { to_pickup: "Collecting", to_dropoff: "Delivering", to_goal: "Parking", awaiting_code: "At the door" };

export function showRobots(link, map) {
  const showAll = keptList($("robots"), "robot-entry", (name, part) => {
    write(part(".name"), name);
    part(".name").onclick = () => map.follow(name);
    part(".clear").onclick = () => {
      const question = `Have you seen that ${name} is in no door, lift, passage or place? Other robots will drive in.`;
      if (confirm(question)) link.post(`robots/${encodeURIComponent(name)}/clear`);
    };
    return (robot) => {
      const { charge, place, level, aboard, reason, leases, blocking, stopped } = robot;
      setPressed(part(".name"), map.followed === name);
      write(part(".tag"), ...condition(robot));
      write(part(".charge"), charge === null ? "–" : percent(charge), charge !== null && charge < LOW_CHARGE ? "danger" : "none");
      write(part(".doing"), joined(place && `For ${place}`, level && map.floorName(level), aboard.length && `${aboard.length} aboard`, !stopped && robot.link === "ok" && reason));
      write(part(".leases"), leases.length ? `Holds ${leases.join(", ")}` : "");
      show(part(".clear"), blocking);
    };
  });
  link.on("state", ({ robots }) => {
    const linked = robots.filter(({ link }) => link === "ok").length;
    write($("linked"), `${linked} of ${robots.length} in touch`, linked === robots.length ? "good" : "warning");
    showAll(robots, ({ name }) => name);
  });
}

function condition({ link, silent_s: silent, stopped, paused, phase, aboard }) {
  if (link !== "ok") return [silent === null ? "Not heard yet" : `Silent for ${duration(silent)}`, "warning"];
  if (stopped) return ["Stopped", "danger"];
  if (paused) return ["Paused", "warning"];
  if (phase === "idle" || phase === "done") return [aboard.length ? "Waiting" : "Idle", "calm"];
  return [PHASES[phase] ?? inWords(phase), phase === "failed" ? "warning" : "good"];
}
