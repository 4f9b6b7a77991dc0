// The camera. It is off until asked for or needed at a crossing, and while the tab is hidden, since each frame costs the robot work.

import { $, setPressed, show } from "../dom.js";

const STALE_MS = 2000;

export function showCamera(link, world) {
  const picture = $("picture");
  let isWanted = false;
  let fading;
  const ask = () => link.send({ type: "camera", on: isWanted && !document.hidden });

  show($("camera"), world.robot.camera);
  const want = (on) => {
    isWanted = on;
    setPressed($("show-camera"), isWanted);
    show(picture, isWanted);
    ask();
  };
  $("show-camera").onclick = () => want(!isWanted);
  let crossing = "";
  link.on("state", ({ mission }) => {
    if (mission?.assist && mission.assist !== crossing && world.robot.camera) want(true);
    crossing = mission?.assist;
  });
  document.addEventListener("visibilitychange", ask);
  link.on("live", ask);
  link.on("picture", async (jpeg) => {
    const frame = await createImageBitmap(jpeg);
    Object.assign(picture, { width: frame.width, height: frame.height, className: "fresh" });
    picture.getContext("2d").drawImage(frame, 0, 0);
    frame.close();
    clearTimeout(fading);
    fading = setTimeout(() => (picture.className = ""), STALE_MS);
  });
}
