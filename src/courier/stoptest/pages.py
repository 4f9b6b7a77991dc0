"""The frame of a stop report: one page that needs no other file, headed simulated or live."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from courier.evaluation.colours import COLOURS
from courier.files import write_text
from courier.stoptest.results import heading


def write_page(path: Path, template: str, summary: Mapping[str, Any], figure: Figure, **values: object) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.savefig(picture := io.BytesIO(), format="png")
    plot = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(f"courier.{name}") for name in ("stoptest", "evaluation")])
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters["figure"] = lambda value, decimals=1: "–" if value is None else f"{value:.{decimals}f}"
    page = pages.get_template(template)
    write_text(path, page.render(title=heading(summary), colours=COLOURS, summary=summary, plot=plot, **values))
