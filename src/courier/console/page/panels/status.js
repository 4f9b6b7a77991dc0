// The link, the battery, the headline with its Reset, Resume and Arm, and passing notices.

import { $, deliberately, make, percent, show, write } from "../dom.js";

const NOTICE_MS = 4000;
const LOW_CHARGE = 0.2;
const BUTTONS = ["reset", "resume", "arm"];

export function showStatus(link) {
  link.on("live", () => showLink("live", "Live"));
  link.on("lost", (reason) => {
    showLink("lost", "No link");
    const detail = reason || "Driving from here has ended, and a stop may not get through. Reconnecting…";
    showHeadline({ tone: "danger", title: "Link lost", detail }, {});
  });
  link.on("state", ({ headline, safety, mission, battery, teleop }) => {
    const isLatched = safety?.mode === "emergency_stop";
    showHeadline(headline, {
      reset: isLatched,
      resume: !isLatched && mission?.paused && teleop?.level === "autonomous",
      arm: safety?.armed === false && (!isLatched || safety.cause === "startup"),
    });
    showBattery(battery);
  });
  link.on("notice", showNotice);
  for (const type of BUTTONS) $(type).onclick = deliberately(() => link.send({ type }));
}

export function showLink(name, text) {
  document.body.dataset.link = name;
  write($("link-text"), text);
}

export function showHeadline({ tone, title, detail }, offered) {
  $("headline").dataset.tone = tone;
  write($("headline-title"), title);
  write($("headline-detail"), detail);
  for (const button of $("headline").querySelectorAll("button")) show(button, offered[button.id]);
}

function showBattery(charge) {
  const isKnown = Number.isFinite(charge);
  write($("battery-text"), isKnown ? percent(charge) : "–");
  $("charge").style.width = percent(isKnown ? charge : 0);
  $("charge").dataset.tone = charge < LOW_CHARGE ? "danger" : "good";
}

export function showNotice({ ok, text }) {
  if ([...$("notices").children].some((shown) => shown.textContent === text)) return;
  const notice = make("p", text, ok ? "good" : "warning");
  $("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}
