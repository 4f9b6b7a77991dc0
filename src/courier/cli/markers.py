"""`courier markers`: a world's docking markers, ready to print."""

from courier.cli.options import Options, takes
from courier.core.errors import InputError


@takes("world settings out")
def markers(given: Options) -> None:
    """Write markers.pdf, with a page for each place that has a marker. Print it at 100%."""
    from courier.core.settings import load_settings
    from courier.runs.reports.marker_sheets import save_marker_sheets
    from courier.world.formats.load import load_world

    site, size_m = load_world(given.world), load_settings(given.settings).perception.marker_size_m
    if not site.markers:
        raise InputError(f"No place in {site.name} has a marker. Add `markers:` to its world YAML.")
    path = given.folder() / "markers.pdf"
    save_marker_sheets(site.places, size_m, path)
    print(f"Wrote {path}. Printed at 100%, each black square measures {1000 * size_m:.0f} mm.")
