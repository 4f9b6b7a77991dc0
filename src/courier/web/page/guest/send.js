// The sender's page: the form, and their own orders.

import { $, reveal, show, write } from "../dom.js";
import { inWords, joined, keptList, toneOf } from "../fleet/entries.js";
import { call } from "../fleet/link.js";
import { codeLine, passOnLink, takeOrders } from "../fleet/order_form.js";
import { follow } from "./follow.js";

const SHOWN = 50;
const CALLS = {
  to_pickup: ({ robot, pickup }) => `${robot} is on its way to ${pickup}. Be there with the parcel.`,
  loading: ({ robot }) => `${robot} is there, and open. Load it now: it leaves by itself.`,
  unloading: ({ robot }) => `${robot} has brought it back, and is open. Take it out now.`,
};

let offset = 0;
const link = follow(() => `orders?offset=${offset}&limit=${SHOWN}`);

const showAll = keptList($("orders"), "order-entry", (id, part) => {
  part(".share").onclick = () => passOnLink(link, id, part(".address"));
  return (order) => {
    write(part("strong"), `${order.pickup} → ${order.dropoff}`);
    write(part(".tag"), order.awaiting_code ? "At the door" : inWords(order.status), toneOf(order));
    write(part(".facts"), joined(`Order ${id}`, order.note, order.reason));
    write(part(".urgent"), CALLS[order.phase]?.(order) ?? "");
    reveal(part(".urgent"), order.phase in CALLS);
    write(part(".code"), codeLine(order));
    show(part(".share"), !order.finished);
  };
});
link.on("state", ({ total, orders }) => {
  offset = Math.max(0, total - SHOWN);
  write($("counts"), total ? (offset ? `The last ${SHOWN} of ${total}` : "") : "There are none yet.");
  showAll([...orders].reverse(), ({ id }) => id);
});

let answer;
do {
  await new Promise((resolve) => link.addEventListener("state", resolve, { once: true }));
  answer = await call("places");
} while (answer.error);
takeOrders(link, answer.places);
