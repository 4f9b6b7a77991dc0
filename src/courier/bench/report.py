"""A suite's web page, with its failures by cause."""

import base64
import io
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from PIL import Image

from courier.bench.campaign import PICTURE
from courier.core.files import write_text
from courier.runs.reports.pages import template

MAX_ROWS, MAX_PICTURES, PICTURE_PX = 300, 24, 900  # these bound the size of a page, however long the suite


class Failure(NamedTuple):
    episode: str
    reason: str
    replay: str  # the command that runs it again
    folder: Path | None  # may hold `run.png` and `report.html`
    cause: str = ""  # the kind of failure, of which `reason` is the particular case


def by_cause(failures: Iterable[Failure]) -> dict[str, list[Failure]]:
    """The commonest cause comes first."""
    groups = defaultdict[str, list[Failure]](list)
    for failure in failures:
        groups[failure.cause or "failed"].append(failure)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def write_suite_report(
    path: Path, title: str, summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]], failures: Sequence[Failure]
) -> None:
    """Write a suite's page. Summary values are scalars, lists, flat mappings, or mappings of flat mappings."""
    groups = {name: value for name, value in summary.items() if isinstance(value, Mapping) and value}
    compared = {name: group for name, group in groups.items() if all(isinstance(v, Mapping) for v in group.values())}
    pictured = [failure for failure in failures if _file_of(failure, "run.png")]
    page = template("suite.html", str(__package__)).render(
        title=title,
        figures={name: _tile(name, value) for name, value in summary.items() if name not in (*groups, "format")},
        groups={name: group for name, group in groups.items() if name not in compared},
        comparisons=[(name, group, _columns(group.values())) for name, group in compared.items()],
        failures=failures,
        campaign=_picture(path.with_name(PICTURE)),
        causes={
            cause: [
                (f, _picture(_file_of(f, "run.png")) if f in pictured[:MAX_PICTURES] else None, _link(f, path.parent))
                for f in group
            ]
            for cause, group in by_cause(failures).items()
        },
        pictures=len(pictured),
        max_pictures=MAX_PICTURES,
        rows=rows[:MAX_ROWS],
        row_count=len(rows),
        columns=_columns(rows),
    )
    write_text(path, page)


def _tile(name: str, value: Any) -> Any:
    if name.endswith("success_rate") and value is not None:
        return f"{100 * value:.4g}%"
    return "{:.0%} to {:.0%}".format(*value) if name == "success_rate_95ci" else value


def _columns(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _file_of(failure: Failure, name: str) -> Path | None:
    return failure.folder / name if failure.folder and (failure.folder / name).is_file() else None


def _link(failure: Failure, folder: Path) -> str | None:
    report = _file_of(failure, "report.html")
    return quote(os.path.relpath(report, folder)) if report else None


def _picture(path: Path | None) -> str | None:
    """A picture, made smaller, as a data address. A damaged one must not cost a suite its report."""
    packed = io.BytesIO()
    try:
        with Image.open(path or "") as image:
            image.thumbnail((PICTURE_PX, PICTURE_PX))
            image.save(packed, "webp", quality=85)
    except OSError:
        return None
    return f"data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}"
