// The link, the battery, the headline with its Reset and Resume, and passing notices.

import { $, deliberately, make, percent, show, write } from "../dom.js";

const NOTICE_MS = 4000;
const LOW_CHARGE = 0.2;

export function showStatus(link) {
  link.on("live", () => showLink("live", "Live"));
  link.on("lost", (reason) => {
    showLink("lost", "No link");
    const detail = reason || "Driving from here has ended, and a stop may not get through. Reconnecting…";
    showHeadline({ tone: "danger", title: "Link lost", detail }, false, false);
  });
  link.on("state", ({ headline, safety, mission, battery, teleop }) => {
    const isLatched = safety?.mode === "emergency_stop";
    showHeadline(headline, isLatched, !isLatched && mission?.paused && teleop?.level === "autonomous");
    showBattery(battery);
  });
  link.on("notice", showNotice);
  for (const type of ["reset", "resume"]) $(type).onclick = deliberately(() => link.send({ type }));
}

export function showLink(name, text) {
  document.body.dataset.link = name;
  write($("link-text"), text);
}

export function showHeadline({ tone, title, detail }, canReset, canResume) {
  $("headline").dataset.tone = tone;
  write($("headline-title"), title);
  write($("headline-detail"), detail);
  show($("reset"), canReset);
  show($("resume"), canResume);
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
