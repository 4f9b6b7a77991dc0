// The form that takes an order, and the list of orders.

import { $, deliberately, recall, remember, reveal, show, write } from "../dom.js";
import { showNotice } from "../panels/status.js";
import { duration, inWords, joined, keptList } from "./entries.js";
import { call } from "./link.js";

// Those that this tab was given. Nothing else shows them again. Another fleet at this address has the same ids.
const codes = recall("codes") ?? {};
const mark = ({ id, pickup, dropoff, ready_s: ready }) => JSON.stringify([id, pickup, dropoff, ready]);
const keep = (order, code) => remember("codes", Object.assign(codes, { [mark(order)]: code }));

const TONES = { delivered: "good", cancelled: "calm", stranded: "warning" };

const newKey = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

export function showOrders(link, places) {
  takeOrders(link, places);
  let now = 0;
  $("find").addEventListener("dismiss", () => ($("find").value = ""));
  const showAll = keptList($("orders"), "order-entry", (id, part) => {
    let shown;
    const post = (action, body) => link.post(`orders/${encodeURIComponent(id)}/${action}`, body);
    part(".cancel").onclick = deliberately(() => confirm(`Cancel order ${id}?`) && post("cancel"));
    const toRobot = (action) => `robots/${encodeURIComponent(shown.robot)}/${action}`;
    part(".retry").onclick = deliberately(() => link.post(toRobot("retry")));
    part(".release").onclick = deliberately(() => {
      const question = `Open ${shown.robot}'s compartment where it stands? Every order aboard it will end as failed.`;
      if (confirm(question)) link.press(toRobot("release"));
    });
    part(".collect").onclick = deliberately(async () => {
      const answer = await post("code");
      if (answer) keep(shown, answer.code);
    });
    part("form").onsubmit = async (event) => {
      event.preventDefault();
      const code = part("input").value;
      part("form").reset();
      if (await post("unlock", { code })) showNotice({ ok: true, text: "The compartment is open." });
    };
    return (order) => {
      const { status, finished } = (shown = order);
      write(part("strong"), `${order.pickup} → ${order.dropoff}`);
      write(part(".tag"), inWords(status), TONES[status] ?? (finished ? "warning" : "calm"));
      write(part(".facts"), joined(`Order ${id}`, `${order.weight_kg} kg`, order.robot, timing(order, now), order.reason));
      write(part(".note"), order.note);
      write(part(".code"), codes[mark(order)] && !finished ? `Recipient's code: ${codes[mark(order)]}` : "");
      reveal(part("form"), order.awaiting_code);
      reveal(part("div.urgent"), status === "stranded");
      show(part(".collect"), order.code_held);
      show(part(".cancel"), !finished && !order.awaiting_code);
    };
  });
  link.on("state", async ({ now_s, orders, counts }) => {
    const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
    const tally = Object.entries(counts).map(([status, count]) => `${count} ${inWords(status).toLowerCase()}`);
    now = now_s;
    const wanted = $("find").value.trim();
    const found = wanted && (await call(`orders/${encodeURIComponent(wanted)}`));
    const listed = wanted ? found.error?.message : total > orders.length && `${orders.length} shown`;
    write($("counts"), joined(...tally, listed) || "There are none yet.");
    show($("find"), wanted || total > orders.length);
    showAll(wanted ? [found].filter(({ id }) => id) : orders, ({ id }) => id);
  });
}

function timing({ finished, status, ready_s: ready, deadline_s: deadline, finished_s: end }, now) {
  if (finished && status !== "delivered") return "";
  if (!finished && ready > now) return `ready in ${duration(ready - now)}`;
  if (deadline === null) return "";
  const late = (end ?? now) - deadline;
  return late > 0 ? `${duration(late)} late` : finished ? "on time" : `due in ${duration(-late)}`;
}

function takeOrders(link, places) {
  const names = places.map(({ name }) => name).sort((a, b) => a.localeCompare(b));
  for (const list of [$("pickup"), $("dropoff")]) list.append(...names.map((name) => new Option(name, name)));

  // The key lasts as long as what is typed, so a second press orders nothing more.
  let key = newKey();
  let latest;
  link.on("lost", () => show($("ordered"), false));
  link.on("state", ({ orders }) => orders.some(({ id, finished }) => id === latest && finished) && show($("ordered"), false));
  $("order").oninput = () => (key = newKey());
  $("order").onsubmit = async (event) => {
    event.preventDefault();
    show($("ordered"), false);
    const order = await link.post("orders", {
      key,
      pickup: $("pickup").value,
      dropoff: $("dropoff").value,
      weight_kg: $("weight").valueAsNumber,
      ready_in_s: 60 * $("ready").valueAsNumber || 0,
      deadline_in_s: $("due").value ? 60 * $("due").valueAsNumber : null,
      note: $("note").value,
    });
    if (!order) return;
    latest = order.id;
    if (order.code) keep(order, order.code);
    const words = codes[mark(order)] ? `Give the recipient this code: ${codes[mark(order)]}` : "Its code was lost on the way: cancel it, and order again.";
    write($("ordered"), `Order ${order.id} is in. ${words}`);
    show($("ordered"), true);
    $("ordered").scrollIntoView({ block: "nearest" });
    $("order").reset();
  };
}
