"""A table of orders as people head and fill it: which column is which, and the numbers with their units."""

import itertools
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from courier.core import tables
from courier.core.errors import InputError

MAX_BYTES, MAX_ROWS, MAX_LINES = 10_000_000, 20_000, 100_000

# For each column, patterns for its heading without case, spaces or punctuation. An earlier one wins over a later.
_PLACE, _WHEN = "(place|location|point|address)?", "(time|at|by|from|date|datetime)?"
HEADINGS = {
    "pickup": (f"pickup{_PLACE}", "from|origin|source|collectfrom"),
    "dropoff": (f"dropoff{_PLACE}", f"to|destination|deliverto|delivery{_PLACE}"),
    "ready": (f"ready{_WHEN}", "pickuptime|available|earliest|release(time)?"),
    "deadline": (f"deadline{_WHEN}", f"due{_WHEN}|deliverby|(dropoff|delivery)time|latest"),
    "weight": ("weight", "parcelweight|mass|wt"),
    "id": ("id", "order(id|no|number|ref)?", "ref|reference"),
    "code": ("code", "pin(code)?|(unlock|access|door|pass)code"),
    "note": ("notes?", "comments?|remarks?"),
}
SECONDS = {"s|secs?|seconds?": 1.0, "m|mins?|minutes?": 60.0, "h|hrs?|hours?": 3600.0, "days?": 86400.0}
KILOGRAMS = {"kgs?|kilos?|kilograms?": 1.0, "g|grams?": 0.001, "lbs?|pounds?": 0.45359237, "oz|ounces?": 0.028349523}
KILOGRAMS |= {"stones?": 6.35029318, "tonnes?": 1000.0}
DATES = {"ready": "(ready|pickup)date", "deadline": "(deadline|due|dropoff|delivery)date"}  # beside a column of times
UNITS = {"ready": SECONDS, "deadline": SECONDS, "weight": KILOGRAMS}
BLANKS = {"", "-", "–", "—", "n/a", "na", "none", "null"}

_QUANTITY = re.compile(r"([-+]?[\d.,][\d.,' ]*?(?:e[-+]?\d+)?) ?([a-z]*)\.?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,' ])\d{3}(?:(?P=mark)\d{3})*(?P<rest>(?!(?P=mark))[.,]\d*)?")


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: dict[str, str]  # by column, for all of HEADINGS
    fault: str  # why its cells cannot be told apart
    is_short: bool


@dataclass(frozen=True)
class Sheet:
    rows: list[Row]
    separator: str
    units: dict[str, str]  # for each column that it has: what its heading says after the name
    ignored: list[str]  # the other headings

    def quantity(self, column: str, text: str) -> float | None:
        """A number in seconds or kilograms, or None if the text is not one. A unit in it outranks the heading's."""
        if not (match := _QUANTITY.fullmatch(text.casefold().replace("−", "-").replace("\u2019", "'"))):
            return None
        scale = _scale(UNITS[column], match[2]) if match[2] else _scale(UNITS[column], self.units[column]) or 1
        if not scale:
            return None
        digits = match[1].strip()
        if grouped := _GROUPED.fullmatch(digits):
            mark = grouped["mark"]
            could_be_decimal = mark in ".," and digits.count(mark) == 1 and not grouped["rest"]
            too_much = scale > (0.01 if column == "weight" else 60)  # for a thousand of this unit to be meant
            if could_be_decimal and not too_much and not self._decimal_mark:
                raise InputError(f"The {column} '{text}' is ambiguous: write it with no mark for thousands.")
            if not (could_be_decimal and (too_much or mark == self._decimal_mark)):
                digits = digits.replace(mark, "")
        try:
            return scale * float(digits.replace(",", "."))
        except ValueError:
            return None

    @cached_property
    def _decimal_mark(self) -> str:
        """As the numbers that can be read in only one way show it."""
        cells = (row.cells[column] for row in self.rows for column in UNITS)
        marks = {m[1] for cell in cells if (m := re.fullmatch(r"\d+([.,])(\d\d?|\d{4,}) ?[a-zA-Z]*", cell))}
        if not marks and self.separator == "," and not any("," in row.cells[c] for row in self.rows for c in UNITS):
            return "."
        return marks.pop() if len(marks) == 1 else ""


def read_sheet(path: Path) -> Sheet:
    table = tables.read_table(path, _names_both_ends, MAX_BYTES, MAX_LINES)
    if not _names_both_ends(table.header):
        raise InputError(
            f"{path} has no headings 'pickup' and 'dropoff' in its first {tables.MAX_TITLE_ROWS} rows, of at most "
            f"{tables.MAX_COLUMNS} cells each. It should begin: pickup,dropoff,ready,deadline,weight"
        )
    columns = _columns(header := [*map(_clean, table.header)], path)
    orders = (row for row in table.rows if row.cells != table.header and not _is_comment(row.cells))
    if len(rows := [_row(row, len(header), columns) for row in itertools.islice(orders, MAX_ROWS + 1)]) > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} orders.")
    used = {index for index, _ in columns.values()}
    ignored = [heading for index, heading in enumerate(header) if heading and index not in used]
    return Sheet(rows, table.separator, {name: unit for name, (_, unit) in columns.items()}, ignored)


def _names_both_ends(header: list[str]) -> bool:
    names = [_plain(heading, "") for heading in header]
    return all(any(re.fullmatch("|".join(HEADINGS[end]), name) for name in names) for end in ("pickup", "dropoff"))


def _clean(cell: str) -> str:
    """Without invisible characters and stray spaces, or what keeps it text in a spreadsheet."""
    if not cell.isascii():
        cell = "".join(c for c in unicodedata.normalize("NFC", cell) if unicodedata.category(c) != "Cf")
    return re.sub(r"""^'(?=[-=+@\d])|^="(.*)"$""", r"\1", " ".join(cell.split()))


def _columns(header: list[str], path: Path) -> dict[str, tuple[int, str]]:
    """The position of each known column, and the unit in its heading."""
    columns = {}
    for name, patterns in HEADINGS.items():
        units = "|".join(UNITS.get(name, ()))
        dates = [i for i, heading in enumerate(header) if re.fullmatch(DATES.get(name, "$^."), _plain(heading, units))]
        for pattern in patterns:
            matches = [
                (index, match["unit"] or "")
                for index, heading in enumerate(header)
                if (match := re.fullmatch(f"(?:{pattern})(?:in)?(?P<unit>{units})?", _plain(heading, units)))
                and index not in dates
            ]
            if len(matches) > 1 and len(header) > len(matches) and pattern is patterns[0]:
                one, other = (header[index] for index, _ in matches[:2])
                raise InputError(f"{path} has two columns for the {name}: '{one}' and '{other}'.")
            if matches:
                columns[name] = matches[0]
                break
        if dates:
            columns[f"{name} date" if name in columns else name] = dates[0], ""
    return columns


def _plain(heading: str, units: str) -> str:
    """Of what stands in brackets, keep only a unit: 'Ready (min after start)' is 'readymin'."""
    name, *remark = re.split(r"[(\[]", heading[:200].casefold(), maxsplit=1)
    unit = re.search(rf"\b({units})\b(?!:)", "".join(remark)) if units else None
    return re.sub(r"[\W_]", "", name + (unit[1] if unit else ""))


def _is_comment(cells: list[str]) -> bool:
    """A spreadsheet's error, such as #N/A or #REF!, is none: it stands in an order, which must not vanish."""
    return bool(cells and re.match(r"#(?!N/A|[A-Z/0]+[!?])", cells[0])) and sum(map(bool, cells)) < 3


def _row(row: tables.Row, width: int, columns: Mapping[str, tuple[int, str]]) -> Row:
    number, cells, fault = row.number, [cell and _clean(cell) for cell in row.cells], row.fault
    known = dict.fromkeys(HEADINGS, "") | {name: cells[at] for name, (at, _) in columns.items() if at < len(cells)}
    known |= {name: unicodedata.normalize("NFKC", known[name]) for name in UNITS}  # full-width digits
    known |= {name: "" for name in (*UNITS, "code") if known[name].casefold() in BLANKS}
    known |= {name: f"{known.pop(f'{name} date', '')} {known[name]}".strip() for name in DATES}
    if cells and "code" in columns and columns["code"][0] >= len(cells) and re.fullmatch(r"\d{4,}", cells[-1]):
        fault = "It has fewer cells than the headings, and ends in what may be its code."
    return Row(number, known, fault, len(cells) < width)


def _scale(units: Mapping[str, float], unit: str) -> float | None:
    return next((scale for pattern, scale in units.items() if re.fullmatch(pattern, unit)), None)
