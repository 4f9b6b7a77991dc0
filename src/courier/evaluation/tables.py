"""Reading the tables of numbers that benchmarks take, as programs and spreadsheets save them."""

import codecs
import csv
import math
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from courier.errors import InputError
from courier.geometry import Array

MAX_BYTES, MAX_TITLE_LINES = 100_000_000, 20
SEPARATORS = ",;\t|"


def read_numbers(path: Path, columns: Sequence[str], with_gaps: bool = False) -> Array:
    """The named columns, with at least one row. A NaN is an error, or `with_gaps` a row to leave out."""
    lines = _lines(path)
    above, separator, names = _header(lines, columns, path)
    places, numbers = [names.index(column) for column in columns], array("d")
    rows = csv.reader(lines[above:], delimiter=separator)
    try:
        for cells in rows:
            if not "".join(cells).strip():
                continue
            if "".join(cells[len(names) :]).strip():
                raise ValueError("it has more cells than the header")
            cells += [""] * (len(names) - len(cells))
            row = [_number(cells[place], names[place], separator, with_gaps) for place in places]
            if math.isfinite(sum(row)):
                numbers.extend(row)
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {above + rows.line_num}: {error}.") from None
    if not numbers:
        raise InputError(f"{path} has no rows.")
    return np.array(numbers).reshape(-1, len(columns))


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    if not content.strip():
        raise InputError(f"{path} has no rows.")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace").splitlines()


def _header(lines: list[str], columns: Sequence[str], path: Path) -> tuple[int, str, list[str]]:
    """How many lines come before the rows, what separates their cells, and the name of each cell."""
    candidates = [
        (above, separator, [name.strip(" \"'").lower() for name in line.split(separator)])
        for above, line in enumerate(lines[:MAX_TITLE_LINES] or [""], 1)
        for separator in SEPARATORS
    ]
    above, separator, names = max(candidates, key=lambda candidate: len(set(columns) & set(candidate[2])))
    for column in columns:
        if names.count(column) != 1:
            how_many = "more than one" if column in names else "no"
            raise InputError(f"{path} has {how_many} column '{column}'. It needs the columns {','.join(columns)}.")
    return above, separator, names


def _number(cell: str, column: str, separator: str, with_gaps: bool) -> float:
    try:
        number = float(cell if separator == "," else cell.replace(",", "."))
    except ValueError:
        number = math.inf
    if math.isinf(number) or (math.isnan(number) and not with_gaps):
        raise ValueError(f"{column} must be a finite number, not {cell[:30]!r}")
    return number
