"""Markers as a PDF, at their true size."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from courier.core.aruco import cells
from courier.core.files import atomic
from courier.world.model import Place

INCH_M = 0.0254
WIDTH_SHARE, HEIGHT_SHARE = 250 / 297, 250 / 420  # of the page that the marker takes: 250 mm fills A3


def save_marker_sheets(places: Sequence[Place], size_m: float, path: Path) -> None:
    with atomic(path) as scratch, PdfPages(scratch) as pages:
        for place in places:
            if place.marker:
                page = Figure((size_m / WIDTH_SHARE / INCH_M, size_m / HEIGHT_SHARE / INCH_M))
                square = page.add_axes(((1 - WIDTH_SHARE) / 2, (1 - HEIGHT_SHARE) / 2, WIDTH_SHARE, HEIGHT_SHARE))
                square.pcolormesh(cells(place.marker.id)[::-1], cmap="gray", vmin=0, vmax=255, antialiased=False)
                square.set_axis_off()
                caption = f"{place.name}\nmarker {place.marker.id}, {1000 * size_m:.0f} mm, this edge down"
                page.text(0.5, 0.08, caption, ha="center", size=80 * size_m, parse_math=False)
                pages.savefig(page)
