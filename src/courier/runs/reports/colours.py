"""The colours of the reports. A robot makes some, so this needs no simulator."""

from courier.world.picture import ACCENT, GROUND_COLOUR, INK

COLOURS = {
    "ground": GROUND_COLOUR,
    "ink": INK,
    "robot": ACCENT,
    "estimate": "#d97706",
    "plan": "#0d9488",
    "people": "#c0368c",
    "traffic": "#3d4a63",
    "unmapped": "#5b3fa8",
    "contact": "#d92d20",
}
