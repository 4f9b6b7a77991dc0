// Stopping all robots, and the headline: who has confirmed the stop, and Reset and Resume.

import { $, deliberately, dismiss } from "../dom.js";
import { showHeadline, showLink, showNotice } from "../panels/status.js";
import { call } from "./link.js";

const names = (robots) => robots.map(({ name }) => name);

export function showStop(link) {
  async function stop() {
    const { error, unconfirmed } = await call("stop", { method: "POST" });
    const who = error ? "" : ` by ${unconfirmed.join(", ")}`;
    if (error || unconfirmed.length) showNotice({ ok: false, text: `The stop was not confirmed${who}. Use the robots' own stop buttons.` });
  }
  $("stop").onclick = stop;
  addEventListener("keydown", ({ key, repeat }) => key === "Escape" && !repeat && !dismiss() && stop());

  for (const request of ["reset", "resume"]) {
    $(request).onclick = deliberately(async () => {
      const { robots = [] } = (await link.post(request)) ?? {};
      for (const { name, ok, message } of robots) if (!ok) showNotice({ ok, text: `${name}: ${message}` });
    });
  }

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

function headline({ robots, orders, stop }) {
  const having = (test) => names(robots.filter(test)).join(", ");
  if (stop) {
    const { confirmed, unconfirmed } = stop;
    const lists = [["NOT confirmed", unconfirmed], ["Confirmed", confirmed]].filter(([, list]) => list.length);
    const title = unconfirmed.length ? `${confirmed.length} of ${robots.length} stopped` : "All robots stopped";
    return { tone: "danger", title, detail: lists.map(([what, list]) => `${what}: ${list.join(", ")}.`).join(" ") };
  }
  const [stopped, silent, paused] = [(r) => r.stopped, (r) => r.link !== "ok", (r) => r.paused].map(having);
  if (stopped) return { tone: "danger", title: "Emergency stop", detail: `${stopped}. Reset when all is safe.` };
  if (paused) return { tone: "warning", title: "Paused", detail: `${paused}. Nothing moves until you resume.` };
  if (silent) return { tone: "warning", title: "Out of touch", detail: `No word from ${silent}.` };
  const aboard = robots.flatMap((robot) => robot.aboard).length;
  if (orders.every(({ finished }) => finished)) return { tone: "calm", title: "Ready", detail: "No order is waiting." };
  return { tone: "good", title: "Delivering", detail: `${aboard} ${aboard === 1 ? "parcel" : "parcels"} on the way.` };
}
