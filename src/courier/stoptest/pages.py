"""The frame of a stop report: one page that needs no other file, headed simulated or live."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from courier.evaluation.pages import template
from courier.files import write_text
from courier.stoptest.results import heading


def write_page(path: Path, name: str, summary: Mapping[str, Any], figure: Figure, **values: object) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.savefig(picture := io.BytesIO(), format="png")
    plot = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    write_text(
        path, template(name, "courier.stoptest").render(title=heading(summary), summary=summary, plot=plot, **values)
    )
