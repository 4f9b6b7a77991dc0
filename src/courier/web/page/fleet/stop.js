// Stopping all robots, and the headline: who has confirmed the stop, and Reset and Resume.

import { $, deliberately, dismiss } from "../dom.js";
import { showHeadline, showLink, showNotice } from "../panels/status.js";
import { call } from "./link.js";

const names = (robots) => robots.map(({ name }) => name);

export async function stop(path = "stop") {
  const { error, unconfirmed } = await call(path, { method: "POST" });
  const who = error ? "" : ` by ${unconfirmed.join(", ")}`;
  if (error || unconfirmed.length) showNotice({ ok: false, text: `The stop was not confirmed${who}. Use the robots' own stop buttons.` });
}

export function showStop(link) {
  $("stop").onclick = () => stop();
  addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && !dismiss() && stop());

  for (const request of ["reset", "resume"]) $(request).onclick = deliberately(() => link.press(request));

  link.on("lost", ({ message }) => {
    showLink("lost", "No link");
    showHeadline({ tone: "danger", title: "Link lost", detail: `${message} A stop may not get through.` }, {});
  });
  link.on("state", (state) => {
    const heard = state.robots.filter(({ link }) => link === "ok");
    const canReset = heard.some(({ stopped }) => stopped);
    showLink("live", "Live");
    showHeadline(headline(state), { reset: canReset, resume: !canReset && heard.some(({ paused }) => paused) });
  });
}

// What a silent robot last said may no longer hold, so it is named only as silent.
function headline({ robots, orders, stop, assists }) {
  const having = (test) => names(robots.filter(test)).join(", ");
  const [stopped, paused] = ["stopped", "paused"].map((state) => having((robot) => robot.link === "ok" && robot[state]));
  const silent = having(({ link }) => link !== "ok");
  const told = (tone, title, ...parts) => ({ tone, title, detail: parts.filter(Boolean).join(" ") });
  const [noWord, latched] = [silent && `No word from ${silent}.`, stopped && `Stopped: ${stopped}.`];
  if (stop?.unconfirmed.length) return told("danger", "Stop not confirmed", `May still be moving: ${stop.unconfirmed.join(", ")}.`, latched);
  if (stopped && !having((robot) => !robot.stopped)) return told("danger", "All robots stopped", "Reset when all is safe.", noWord);
  if (stopped) return told("danger", "Emergency stop", latched, "Reset when all is safe.", noWord);
  if (paused) return told("warning", "Paused", `Waiting for Resume: ${paused}.`, noWord);
  if (silent) return told("warning", "Out of touch", noWord);
  if (!robots.length) return told("calm", "No robot has joined", "Start one with courier robot --dispatcher.");
  if (assists.length) return told("operator", "Waiting for you", `${assists.map(({ robot }) => robot).join(", ")}.`);
  const stranded = orders.find(({ status }) => status === "stranded");
  if (stranded) return told("warning", "A parcel is stranded", `Order ${stranded.id}: ${stranded.reason}.`);
  const aboard = robots.flatMap((robot) => robot.aboard).length;
  if (orders.every(({ finished }) => finished)) return told("calm", "Ready", "No order is waiting.");
  if (!aboard) return told("good", "Orders waiting", "No parcel is aboard yet.");
  return told("good", "Delivering", `${aboard} ${aboard === 1 ? "parcel" : "parcels"} on the way.`);
}
