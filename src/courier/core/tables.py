"""Reading tables as programs and spreadsheets save them."""

import csv
import io
import itertools
import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from courier.core.errors import InputError
from courier.core.geometry import Array

MAX_BYTES, MAX_LINES = 100_000_000, 10_000_000
MAX_TITLE_ROWS, MAX_COLUMNS, MAX_ROW_LINES = 50, 200, 30
SEPARATORS = "\t;|,"  # the comma is last, since a heading may have one in it
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # as spreadsheets save: CSV UTF-8, Unicode Text, and plain CSV on Windows


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[str]
    fault: str = ""  # why its cells cannot be told apart


class Table(NamedTuple):
    header: list[str]
    separator: str
    rows: Iterator[Row]  # less those that are empty


def read_table(path: Path, score: Callable[[list[str]], int], max_bytes: int, max_lines: int) -> Table:
    """Its header is the first of the top rows with the best `score`, so there may be a title above it."""
    lines, sniffer, tables = _lines(path, max_bytes, max_lines), csv.Sniffer(), [Table([], ",", iter(()))]
    sniffer.preferred = list(SEPARATORS)
    for top, line in enumerate(lines[:MAX_TITLE_ROWS]):
        with suppress(csv.Error, StopIteration):  # a title in one cell, or an empty row
            separator = sniffer.sniff(line[:1000], SEPARATORS).delimiter
            tables.append(Table(next(rows := _rows(lines, top, separator)).cells, separator, rows))
    return max(tables, key=lambda table: score(table.header))


def _lines(path: Path, max_bytes: int, max_lines: int) -> list[str]:
    """Less the empty rows at the end, of which a spreadsheet may save a million."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(max_bytes + 1)
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    if len(content) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes // 1_000_000} MB.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook. Save it as CSV.")
    if not (readings := charset_normalizer.from_bytes(content, threshold=math.inf, cp_isolation=ENCODINGS)):
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8.")
    decoded = min(readings, key=lambda reading: ENCODINGS.index(reading.encoding))  # `best` may spurn good UTF-8
    if not (body := (text := str(decoded).lstrip("\ufeff")).rstrip(SEPARATORS + " \r\n\x1a")):
        raise InputError(f"{path} is empty.")
    body += re.split(r"[\r\n\x1a]", text[len(body) :], maxsplit=1)[0]
    if len(lines := list(itertools.islice(io.StringIO(body, newline=None), max_lines + 1))) > max_lines:
        raise InputError(f"{path} has more than the limit of {max_lines:,} lines.")
    return lines


def _rows(lines: list[str], start: int, separator: str) -> Iterator[Row]:
    """The header, and then the rows below it. A quote that is left open does not swallow the lines after it."""
    number, width = start, 0
    while start < len(lines):
        number, is_open = number + 1, lines[start].count('"') % 2 == 1
        ahead = lines[start : start + (MAX_ROW_LINES if is_open else 1)]
        reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=is_open)
        try:
            cells, start = next(reader), start + reader.line_num
        except csv.Error:
            cells, start = None, start + 1
        if cells is None or any(cells[MAX_COLUMNS:]):
            yield Row(number, [], "It has a quote that is not closed, or is far too long.")
        elif width and "".join(cells[width:]).strip():
            advice = "Put quotes round a cell with a comma in it."
            yield Row(number, [], f"It has {len(cells)} cells and the headings {width}. {advice}")
        elif "".join(cells).strip():
            width = width or len(cells)
            yield Row(number, cells[:MAX_COLUMNS])


def read_numbers(path: Path, columns: Sequence[str], with_gaps: bool = False) -> Array:
    """The named columns, with at least one row. A NaN is an error, or `with_gaps` a row to leave out."""
    table = read_table(path, lambda header: len({*columns} & {*map(_name, header)}), MAX_BYTES, MAX_LINES)
    names, numbers = [*map(_name, table.header)], array("d")
    for column in columns:
        if names.count(column) != 1:
            how_many = "more than one" if column in names else "no"
            raise InputError(f"{path} has {how_many} column '{column}'. It needs the columns {','.join(columns)}.")
    places = [names.index(column) for column in columns]
    for number, cells, fault in table.rows:
        try:
            if fault:
                raise ValueError(fault)
            cells += [""] * (len(names) - len(cells))
            row = [_number(cells[place], names[place], table.separator, with_gaps) for place in places]
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if math.isfinite(sum(row)):
            numbers.extend(row)
    if not numbers:
        raise InputError(f"{path} has no rows.")
    return np.array(numbers).reshape(-1, len(columns))


def _name(heading: str) -> str:
    return heading.strip(" \"'").lower()


def _number(cell: str, column: str, separator: str, with_gaps: bool) -> float:
    try:
        number = float(cell if separator == "," else cell.replace(",", "."))
    except ValueError:
        number = math.inf
    if math.isinf(number) or (math.isnan(number) and not with_gaps):
        raise ValueError(f"{column} must be a finite number, not {cell[:30]!r}.")
    return number
