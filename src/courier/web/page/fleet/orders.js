// The list of orders.

import { $, deliberately, reveal, show, write } from "../dom.js";
import { showNotice } from "../panels/status.js";
import { duration, inWords, joined, keptList, toneOf } from "./entries.js";
import { call, toRobot } from "./link.js";
import { codeLine, keep, passOnLink, takeOrders } from "./order_form.js";

export function showOrders(link, places) {
  takeOrders(link, places);
  let now = 0;
  $("find").addEventListener("dismiss", () => ($("find").value = ""));
  const showAll = keptList($("orders"), "order-entry", (id, part) => {
    let shown;
    const post = (action, body) => link.post(`orders/${encodeURIComponent(id)}/${action}`, body);
    part(".cancel").onclick = deliberately(() => confirm(`Cancel order ${id}?`) && post("cancel"));
    part(".share").onclick = () => passOnLink(link, id, part(".address"));
    part(".retry").onclick = deliberately(() => link.post(toRobot(shown.robot, "retry")));
    part(".release").onclick = deliberately(() => {
      const question = `Open ${shown.robot}'s compartment where it stands? Every order aboard it will end as failed.`;
      if (confirm(question)) link.press(toRobot(shown.robot, "release"));
    });
    part(".collect").onclick = deliberately(async () => {
      const answer = await post("code");
      if (answer) keep(shown, answer.code);
    });
    part("form").onsubmit = async (event) => {
      event.preventDefault();
      const code = part("form input").value;
      part("form").reset();
      if (await post("unlock", { code })) showNotice({ ok: true, text: "The compartment is open." });
    };
    return (order) => {
      const { status, finished } = (shown = order);
      write(part("strong"), `${order.pickup} → ${order.dropoff}`);
      write(part(".tag"), inWords(status), toneOf(order));
      write(part(".facts"), joined(`Order ${id}`, `${order.weight_kg} kg`, order.sender && `from ${order.sender}`, order.robot, timing(order, now), order.reason));
      write(part(".note"), order.note);
      write(part(".code"), codeLine(order));
      reveal(part("form"), order.awaiting_code);
      reveal(part("div.urgent"), status === "stranded");
      show(part(".share"), !finished && !order.code_held);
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
