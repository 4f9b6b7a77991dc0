// Small things to draw, in whichever units the pen is set to.

export const FONT = "600 12px Inter, system-ui, sans-serif";

export function disc(pen, x, y, radius) {
  pen.moveTo(x + radius, y);
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

export function line(pen, points) {
  points.forEach(([x, y], index) => (index ? pen.lineTo(x, y) : pen.moveTo(x, y)));
}

export function posed(pen, [x, y, yaw], draw) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(yaw);
  draw();
  pen.restore();
}

// Fills and strokes, as the style says, what `trace` draws.
export function paint(pen, { fill, stroke, width = 1, alpha = 1, dash = [] }, trace) {
  pen.beginPath();
  trace();
  pen.globalAlpha = alpha;
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  if (stroke) {
    Object.assign(pen, { strokeStyle: stroke, lineWidth: width });
    pen.setLineDash(dash);
    pen.stroke();
    pen.setLineDash([]);
  }
  pen.globalAlpha = 1;
}

export function label(pen, text, left, top, colour) {
  Object.assign(pen, { font: FONT, textAlign: "center", strokeStyle: "white", lineWidth: 3.5, fillStyle: colour });
  pen.strokeText(text, left, top);
  pen.fillText(text, left, top);
}
