// Ordering a delivery, following it, cancelling it, and opening the compartment.

import { $, deliberately, percent, recall, remember, reveal, show, write } from "../dom.js";

const STEPS = ["to_pickup", "loading", "to_dropoff", "awaiting_code"];
const STANDING = ["loading", "awaiting_code", "unloading", "charging"];
const BUSY = [...STEPS, ...STANDING, "returning", "to_charger"];
const AT_PLACE_M = 1;

const newCode = () => String(1e5 + (crypto.getRandomValues(new Uint32Array(1))[0] % 9e5));

export class DeliveryPanel {
  isBusy = false;
  #world;
  #leg = {};
  #own = recall("order"); // the order that this page made. Only this page ever knows its code
  #wasAboard = false; // its parcel, in the state before this one

  constructor(link, world) {
    this.#world = world;
    this.#listPlaces();
    world.addEventListener("site", () => this.#listPlaces());
    $("code").value = newCode();

    $("order").onsubmit = (event) => {
      event.preventDefault();
      const code = $("code").value;
      link.ask({ type: "order", pickup: $("pickup").value, dropoff: $("dropoff").value, code }, ({ job }, { run }) => {
        this.#own = remember("order", { run, job, code });
        $("code").value = newCode();
      });
      document.activeElement.blur(); // give the keys back to driving and stopping
    };
    $("unlock").onsubmit = (event) => {
      event.preventDefault();
      link.send({ type: "unlock", code: $("unlock-code").value });
      $("unlock").reset();
    };
    $("cancel").onclick = deliberately(() => link.send({ type: "cancel" }));
    link.on("lost", () => (this.#wasAboard = false));
    link.on("state", ({ mission, robot, run }) => mission && this.#show(mission, robot, run));
  }

  // What is chosen stays chosen, unless it is a place that has gone.
  #listPlaces() {
    const places = this.#world.everyPlace.toSorted((a, b) => a.level - b.level || a.name.localeCompare(b.name));
    const option = ({ name, level }) => new Option(level ? `${name} (${this.#world.floorName(level)})` : name, name);
    for (const list of [$("pickup"), $("dropoff")]) {
      const { value } = list;
      list.replaceChildren(list.options[0], ...places.map(option), ...list.querySelectorAll(".picked"));
      list.value = [...list.options].some((kept) => kept.value === value) ? value : "";
    }
  }

  // A spot that is no place goes by its position.
  chooseDropoff({ name, x, y, level }) {
    const chosen = Object.assign(new Option(name, level === undefined ? `${x},${y}` : name), { className: "picked" });
    if (![...$("dropoff").options].some(({ value }) => value === chosen.value)) $("dropoff").append(chosen);
    $("dropoff").value = chosen.value;
    $("order").querySelector("button").focus();
  }

  #show(mission, robot, run) {
    const { job, phase, locked } = mission;
    this.isBusy = BUSY.includes(phase);
    const isOwn = this.#isOwn(mission, run);
    if (job !== this.#leg.job || phase !== this.#leg.phase) this.#leg = { job, phase, length: 0 };

    write($("compartment"), locked ? "Compartment locked" : "Compartment open", locked ? "good" : "calm");
    show($("order"), !this.isBusy);
    show($("job"), this.isBusy || phase === "to_goal");
    show($("steps"), STEPS.includes(phase));
    show($("cancel"), this.isBusy || phase === "to_goal");
    reveal($("unlock"), locked && (phase === "awaiting_code" || !this.isBusy));
    show($("own-code"), isOwn && (this.isBusy || locked));
    write($("own-code"), isOwn ? `Give the recipient this code: ${this.#own.code}` : "");
    this.#showProgress(mission, robot);
  }

  // A cancelled parcel rides along on later drives. No other can be loaded until the compartment has been open.
  #isOwn({ job, phase, locked }, run) {
    const own = this.#own;
    if (own?.run !== run) return false;
    const isNextDrive = job === own.job + 1 && ["to_goal", "done"].includes(phase);
    if (locked && job > own.job && (this.#wasAboard || isNextDrive)) this.#own = remember("order", { ...own, job });
    this.#wasAboard = locked && job === this.#own.job;
    return job === this.#own.job;
  }

  #showProgress({ phase, goal, goal_level: goalLevel, remaining_m: remaining }, robot) {
    const leg = this.#leg;
    const isStanding = STANDING.includes(phase);
    const spot = isStanding ? robot?.pose : goal; // a paused job has no goal, so the name is kept
    if (spot) leg.name ??= this.#world.spotAt(spot[0], spot[1], AT_PLACE_M, isStanding ? this.#world.level : goalLevel).name;
    leg.length = Math.max(leg.length, remaining);
    write($("destination"), leg.name ? `${isStanding ? "At" : "To"} ${leg.name}` : "On its way");
    write($("remaining"), remaining ? `${remaining.toFixed(0)} m to go` : "");

    const now = STEPS.indexOf(phase);
    const share = isStanding ? 0.5 : remaining ? 1 - remaining / leg.length : 0;
    [...$("steps").children].forEach((step, index) => {
      step.style.setProperty("--share", percent(index === now ? share : index < now));
      step.ariaCurrent = index === now ? "step" : null;
    });
  }
}
