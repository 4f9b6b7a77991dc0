// What the robot saw and believed at one moment. It draws with the helpers of replay.js, in metres.

const bytesOf = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

/** A flat list of x and y. They come as centimetres from where the robot was. */
const unpacked = (text, at) => Array.from(new Int16Array(bytesOf(text).buffer), (cm, i) => at[i % 2] + cm / 100);

function squares(xy, side) {
  const path = new Path2D();
  for (let i = 0; i < xy.length; i += 2) path.rect(xy[i] - side / 2, xy[i + 1] - side / 2, side, side);
  return path;
}

function drawFreeGround(pen, [x, y, yaw, cell, columns, packed]) {
  const [cells, placed] = [new Path2D(), new Path2D()];
  bytesOf(packed).forEach((byte, i) => {
    for (let n = 8 * i; n < 8 * i + 8; n++) if (byte & (128 >> n % 8)) cells.rect(n % columns, Math.floor(n / columns), 1, 1);
  });
  placed.addPath(cells, new DOMMatrix().translate(x, y).rotate((yaw * 180) / Math.PI).scale(cell));
  paint(pen, placed, { fill: colour("free"), alpha: 0.25 });
}

function drawBelief(pen, px, { at, free, obstacles, scan, trajectory, people, goal, doubt }) {
  if (free) drawFreeGround(pen, free);
  paint(pen, disc(...at, 2.45 * doubt), { fill: colour("estimate"), alpha: 0.15 }); // it holds 95%
  paint(pen, squares(unpacked(obstacles, at), Math.max(0.1, 2 * px)), { fill: colour("ink"), alpha: 0.8 });
  paint(pen, squares(unpacked(scan, at), 2.2 * px), { fill: colour("scan") });
  paint(pen, line(unpacked(trajectory, at)), { edge: colour("trajectory"), width: 4 * px });
  const courses = unpacked(people, at);
  for (let i = 0; i < courses.length; i += 4) {
    paint(pen, disc(courses[i], courses[i + 1], Math.max(0.32, 5 * px)), { edge: colour("people"), width: 1.5 * px });
    paint(pen, line(courses.slice(i, i + 4)), { edge: colour("people"), width: 1.5 * px, dash: [2 * px, 4 * px] });
  }
  if (goal) paint(pen, disc(...goal, 7 * px), { edge: colour("plan"), width: 3 * px });
}

function tellBelief(belief) {
  element("doing").textContent = belief?.doing ?? "–";
  element("limit").textContent = belief?.limit ?? "–";
  element("health").textContent = belief ? `± ${belief.doubt.toFixed(2)} m, ${belief.health}` : "–";
}
