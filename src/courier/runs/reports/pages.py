"""The reports' templates and colours, and how they show values. A robot makes some, so this needs no simulator."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import jinja2

from courier.core.version import version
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
    "trajectory": "#00b7ff",
    "free": "#7cc4ff",
    "scan": "#e5484d",
    "contact": "#d92d20",
}
OURS = str(__package__)
ACRONYMS = ("gnss", "mpc", "rms", "rmse")


@cache
def template(name: str, package: str = OURS) -> jinja2.Template:
    """One in `templates/` of that package, which may extend ours."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader(OURS)])
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= {"readable": _readable, "label": _label, "figure": _figure}
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return pages.get_template(name, globals={"colours": COLOURS, "version": version()})


def _readable(value: Any) -> str:
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        case Mapping():
            return ", ".join(f"{name}: {_readable(inner)}" for name, inner in value.items()) or "none"
        case list() | tuple():
            return ", ".join(map(_readable, value)) or "none"
    return str(value)


def _figure(value: float | None, decimals: int = 1) -> str:
    return "–" if value is None else f"{value:.{decimals}f}"


def _label(key: object) -> str:
    """A key as words, with its unit: `command_delay_s` is "command delay (s)"."""
    units = {"m": "m", "s": "s", "ms": "ms", "wh": "Wh", "deg": "°", "rps": "rad/s", "95ci": "95% interval"}
    units |= {"mps": "m/s", "mps2": "m/s²", "mps3": "m/s³"}
    *words, last = (word.upper() if word in ACRONYMS else word for word in str(key).split("_"))
    return " ".join((*words, f"({units[last]})" if words and last in units and words[-1] != "per" else last))
