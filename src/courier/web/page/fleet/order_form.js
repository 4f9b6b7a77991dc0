// Ordering, and passing on the recipient's code and link. The operator's page and the sender's both use it.

import { $, recall, remember, show, write } from "../dom.js";
import { showNotice } from "../panels/status.js";

// Those that this tab was given. Nothing else shows them again. Another fleet at this address has the same ids.
const codes = recall("codes") ?? {};
const mark = ({ id, pickup, dropoff, ready_s: ready }) => JSON.stringify([id, pickup, dropoff, ready]);
export const keep = (order, code) => remember("codes", Object.assign(codes, { [mark(order)]: code }));
export const codeLine = (order) => (codes[mark(order)] && !order.finished ? `Recipient's code: ${codes[mark(order)]}` : "");

const newKey = () => `console-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;

// It is shown as well, since a page on plain HTTP may not write to the clipboard.
export async function passOnLink(link, id, field) {
  const answer = await link.post(`orders/${encodeURIComponent(id)}/link`);
  if (!answer) return;
  field.value = answer.link;
  show(field, true);
  field.select();
  await navigator.clipboard?.writeText(answer.link).then(() => showNotice({ ok: true, text: "Copied. Send it to the recipient alone." }), () => {});
}

export function takeOrders(link, places) {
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
    const words = codes[mark(order)] ? `Give the recipient its link, or this code: ${codes[mark(order)]}` : "Give the recipient its link.";
    write($("ordered"), `Order ${order.id} is in. ${words}`);
    show($("ordered"), true);
    $("ordered").scrollIntoView({ block: "nearest" });
    $("order").reset();
  };
}
