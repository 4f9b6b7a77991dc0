// The recipient's page: how far one parcel has come, and the button that opens its compartment.

import { $, show, write } from "../dom.js";
import { follow } from "./follow.js";

const link = follow(() => "parcel");
let opened = "";

link.on("state", (parcel) => {
  const [steps, title, detail] = describe(parcel);
  write($("title"), title);
  write($("detail"), detail);
  [...$("steps").children].forEach((step, index) => step.style.setProperty("--share", index < steps ? "100%" : "0%"));
  show($("open"), parcel.arrived && !opened);
  show($("parcel"), true);
});

$("open").onclick = async () => {
  if (!confirm("Are you at the robot? Anyone there can take the parcel once it is open.")) return;
  $("open").disabled = true;
  opened = (await link.post("parcel/open"))?.message ?? "";
  $("open").disabled = false;
  if (!opened) return;
  write($("detail"), `${opened} Take your parcel.`);
  show($("open"), false);
};

function describe({ status, arrived, dropoff, remaining_m: remaining }) {
  if (status === "delivered" || opened) return [4, "Delivered", opened ? `${opened} Take your parcel.` : `It was handed over at ${dropoff}.`];
  if (arrived) return [3, "It has arrived", `The robot is waiting at ${dropoff}, for a few minutes.`];
  if (status === "aboard") return [2, "On its way", `To ${dropoff}${remaining ? `, with ${remaining} m to go` : ""}.`];
  if (status === "waiting" || status === "collecting") return [1, "Ordered", `A robot will bring it to ${dropoff}.`];
  if (status === "stranded") return [2, "Held up", "The robot needs an operator before it can go on."];
  return [0, "It is not coming", status.startsWith("return") ? "The parcel goes back to its sender." : "Ask its sender why."];
}
