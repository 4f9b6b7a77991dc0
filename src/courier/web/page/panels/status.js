// The link, the battery, the robot's signals, the headline with its Reset, Resume, Go ahead and Arm, and passing notices.

import { $, deliberately, make, percent, show, write } from "../dom.js";

const NOTICE_MS = 4000;
const LOW_CHARGE = 0.2;
const BUTTONS = ["reset", "resume", "arm"];
const LIGHT_TONES = { driving: "good", arrived: "good", charging: "good", waiting: "warning", crossing: "warning", help: "danger", stopped: "danger" };

export function showStatus(link) {
  let crossing = "";
  link.on("live", () => showLink("live", "Live"));
  link.on("lost", (reason) => {
    showLink("lost", "No link");
    const detail = reason || "Driving from here has ended, and a stop may not get through. Reconnecting…";
    showHeadline({ tone: "danger", title: "Link lost", detail }, {});
    showSignals();
  });
  link.on("state", ({ headline, safety, mission, battery, signals, teleop }) => {
    const isLatched = safety?.mode === "emergency_stop";
    crossing = mission?.assist;
    showHeadline(headline, {
      go_ahead: Boolean(crossing),
      reset: isLatched,
      resume: !isLatched && mission?.paused && teleop?.level === "autonomous",
      arm: safety?.armed === false && (!isLatched || safety.cause === "startup"),
    });
    showBattery(battery);
    showSignals(signals);
  });
  link.on("notice", showNotice);
  for (const type of BUTTONS) $(type).onclick = deliberately(() => link.send({ type }));
  $("go_ahead").onclick = deliberately(() => link.send({ type: "go_ahead", crossing }));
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

function showSignals({ lights = "", said = "" } = {}) {
  show($("lights"), lights);
  $("lights").dataset.tone = LIGHT_TONES[lights] ?? "calm";
  write($("lights-text"), `Lights: ${lights}`);
  write($("said"), said);
}

export function showNotice({ ok, text }) {
  if ([...$("notices").children].some((shown) => shown.textContent === text)) return;
  const notice = make("p", text, ok ? "good" : "warning");
  $("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}
