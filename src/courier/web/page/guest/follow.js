// A guest's link to the fleet, which says so when it does not work.

import { $, show, write } from "../dom.js";
import { Link } from "../fleet/link.js";

const PERIOD_MS = 1500;

export function follow(path) {
  const link = new Link();
  link.on("lost", ({ code }) => {
    const isRefused = code === "unauthorized" || code === "forbidden";
    write($("trouble"), isRefused ? "This link is not valid. Check that you have all of it, or ask for a new one." : "No connection. Trying again…");
    show($("trouble"), true);
    document.body.dataset.link = "lost";
  });
  link.on("state", () => {
    show($("trouble"), false);
    document.body.dataset.link = "live";
  });
  addEventListener("hashchange", () => location.reload());
  link.keepPolling(path, PERIOD_MS);
  return link;
}
