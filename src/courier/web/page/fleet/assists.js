// The one queue of robots that wait for a person, each with the button that answers it.

import { $, deliberately, show, write } from "../dom.js";
import { duration, inWords, keptList } from "./entries.js";
import { toRobot } from "./link.js";

const ADVICE = {
  go_ahead: "Press only when you see that the road is clear both ways. The map does not show traffic.",
  reset: "Look at it first.",
  arm: "It only crawls until it is armed.",
};

export function showAssists(link, map, takeover) {
  // An entry is for one request, so a press that was meant for one cannot land on the next.
  const showAll = keptList($("assists"), "assist-entry", (key, part) => {
    const [robot, need, crossing] = JSON.parse(key);
    write(part(".name"), robot);
    write(part(".answer"), inWords(need));
    part(".name").onclick = () => map.follow(robot);
    part(".answer").onclick = deliberately(() => {
      if (need === "take_over") takeover.begin(robot);
      else link.press(toRobot(robot, need), crossing ? { crossing } : {});
    });
    return ({ reason, waited_s: waited }) => {
      const why = crossing ? `At ${crossing}.` : reason && `${reason[0].toUpperCase()}${reason.slice(1)}.`;
      write(part(".tag"), duration(waited), "operator");
      write(part(".why"), [why, ADVICE[need]].filter(Boolean).join(" "));
    };
  });
  link.on("state", ({ assists }) => {
    show($("queue"), assists.length);
    showAll(assists, ({ robot, need, crossing }) => JSON.stringify([robot, need, crossing]));
  });
}
