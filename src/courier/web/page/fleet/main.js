// Joins the parts of the fleet's page. What is outside this folder comes from the single robot's console.

import { showAssists } from "./assists.js";
import { showClosures } from "./closures.js";
import { Link, call } from "./link.js";
import { FleetMap } from "./map.js";
import { showOrders } from "./orders.js";
import { showRobots } from "./robots.js";
import { showStop } from "./stop.js";
import { Takeover } from "./takeover.js";

const link = new Link();
showStop(link); // first, so that it works while the map is still loading
link.keepPolling();

let chart;
do {
  await new Promise((resolve) => link.addEventListener("state", resolve, { once: true }));
  chart = await call("world");
} while (chart.error);

// Another run may have taken over the address, with another world.
let wasLost = false;
link.on("lost", () => (wasLost = true));
link.on("state", async () => {
  if (!wasLost) return;
  wasLost = false;
  const now = await call("world");
  if (!now.error && JSON.stringify(now) !== JSON.stringify(chart)) location.reload();
});

const map = new FleetMap(link, chart);
const takeover = new Takeover(link, map);
showRobots(link, map, takeover);
showAssists(link, map, takeover);
showClosures(link, map);
showOrders(link, chart.floors.flatMap(({ places }) => places));
