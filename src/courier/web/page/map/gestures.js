// Dragging, pinching, the wheel and taps on the map. Positions are in pixels from its top left corner.

const TAP_PX = 6;

export function listenToGestures(surface, { pan, zoom, tap }) {
  const pointers = new Map();
  let travelled = 0;

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    travelled = pointers.size > 1 ? Infinity : 0;
  });

  surface.addEventListener("pointermove", ({ pointerId, offsetX: left, offsetY: top }) => {
    const before = pointers.get(pointerId);
    if (!before) return;
    const other = [...pointers.values()].find((pointer) => pointer !== before);
    pointers.set(pointerId, [left, top]);
    travelled += Math.hypot(left - before[0], top - before[1]);
    if (other) {
      const spread = ([x, y]) => Math.max(Math.hypot(x - other[0], y - other[1]), 1);
      zoom(spread([left, top]) / spread(before), other);
    } else if (travelled > TAP_PX) {
      pan(left - before[0], top - before[1]);
    }
  });

  surface.addEventListener("pointerup", (event) => {
    if (pointers.has(event.pointerId) && travelled <= TAP_PX) tap(event.offsetX, event.offsetY);
  });
  surface.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));

  surface.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    const gain = event.ctrlKey ? 0.01 : 0.002; // a pinch on a touchpad sets ctrlKey
    zoom(Math.exp(-pixels * gain), [event.offsetX, event.offsetY]);
  });
}
