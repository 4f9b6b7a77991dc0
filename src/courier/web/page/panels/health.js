// How well the robot knows where it is, and how its nodes are.

import { $, make, write } from "../dom.js";

export function showHealth(link) {
  let shown = "";
  link.on("state", ({ position, nodes }) => {
    write($("position"), describe(position));
    if (JSON.stringify(nodes) === shown) return;
    shown = JSON.stringify(nodes);
    const reports = Object.entries(nodes);
    const unwell = reports.filter(([, problem]) => problem).length;
    if (unwell) write($("health"), `${unwell} of ${reports.length} nodes unwell`, "danger");
    else write($("health"), `All ${reports.length} nodes well`, "good");
    $("nodes").replaceChildren(...reports.map(listed));
  });
}

const listed = ([name, problem]) => (problem ? make("li", `${name}: ${problem}`, "danger") : make("li", name, "good"));

function describe(position) {
  if (!position) return "Unknown";
  const within = `within ${position.major?.toFixed(2)} m`;
  return position.health === "good" ? `Good, ${within}` : `${position.reason || position.health}, ${within}`;
}
