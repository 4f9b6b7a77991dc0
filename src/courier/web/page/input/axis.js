const DEAD_ZONE = 0.12;

// An axis from −1 to 1 that is zero round its centre, and grows from there without a step.
export function shaped(axis) {
  return (Math.sign(axis) * Math.max(0, Math.min(Math.abs(axis), 1) - DEAD_ZONE)) / (1 - DEAD_ZONE);
}
