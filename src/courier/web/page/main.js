// Joins the parts. Each takes the link, listens to it, and looks after its own piece of the page.

import { Controls } from "./input/controls.js";
import { Link } from "./link.js";
import { MapView } from "./map/map.js";
import { Pin } from "./map/pin.js";
import { allowSketching } from "./map/sketch.js";
import { showCamera } from "./panels/camera.js";
import { DeliveryPanel } from "./panels/delivery.js";
import { showDriving } from "./panels/driving.js";
import { showHealth } from "./panels/health.js";
import { showSite } from "./panels/site.js";
import { showStatus } from "./panels/status.js";
import { World } from "./world.js";

const link = new Link();
link.connect();
const controls = new Controls(link); // first, so that the stop works while the map is still loading
showStatus(link);
showHealth(link);

const world = await World.load(link);
const map = new MapView(link, world);
const delivery = new DeliveryPanel(link, world);
const pin = new Pin(link, world, map, delivery);
allowSketching(link, map, pin);
showSite(link, world, map, pin);
showDriving(link, world, controls);
showCamera(link, world);
