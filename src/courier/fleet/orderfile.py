"""From a spreadsheet's rows to stored orders, and from stored orders to orders.csv."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from courier.core.errors import InputError
from courier.core.files import write_csv
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.orders import USUAL_WEIGHT_KG, Order, Request
from courier.fleet.sheet import Row, Sheet, read_sheet
from courier.fleet.store import Store
from courier.fleet.times import DAY_S, Calendar, Epoch, Moment

ROW_KEY = "file row "
AT_ONCE = {"now", "asap", "immediately"}
LEAST_WINDOW_S = 3.0  # fractions that are closer than this were meant as days or as hours and minutes
_CLOCK_LIKE = r"(([01]?[1-9]|[12]0|2[1-3])[.,]|0[1-9])[0-5]\d"  # 9.05 and 0905
UNLESS_GIVEN = {
    "ready": "every parcel is ready at once",
    "deadline": "no order has a deadline",
    "weight": f"every parcel is taken to weigh {USUAL_WEIGHT_KG:g} kg",
}
COLUMNS = (
    *("id", "row", "pickup", "dropoff", "ready", "deadline", "weight", "status", "robot"),
    *("picked_up_at", "finished_at", "lateness_s", "failure", "reason", "note"),
)

Time = float | Moment | None


class Rejected(NamedTuple):
    row: int
    cause: str
    cells: dict[str, str]  # with no code among them

    def __str__(self) -> str:
        return f"Row {self.row}: {self.cause}"


class Loaded(NamedTuple):
    orders: list[Order]  # the file's, whether new or already in the store
    new: int
    rejected: list[Rejected]
    notes: list[str]


class _Entry(NamedTuple):
    """A row that the fleet could do, with its times still as they were typed."""

    row: Row
    request: Request
    draft: Order
    ready: Time
    deadline: Time


def load_orders(
    dispatcher: Dispatcher, path: Path, now: float, start: str | None = None, dates: str | None = None
) -> Loaded:
    """Accept the file's good rows in one transaction. A row that the store already has is not ordered again."""
    store, before = dispatcher.store, len(dispatcher.store.orders)
    sheet = read_sheet(path)
    calendar = Calendar((row.cells[column] for row in sheet.rows for column in ("ready", "deadline")), dates)
    lookalikes = _lookalikes(sheet)
    entries, causes, first_with_id = list[_Entry](), dict[int, str](), dict[str, int]()
    for row in sheet.rows:
        try:
            entry = _read_row(dispatcher, sheet, calendar, row)
            for column in ("ready", "deadline"):
                if what := lookalikes.get(row.cells[column]):
                    raise InputError(
                        f"The {column} '{row.cells[column]}' is ambiguous: it looks like {what}. Write a clock time "
                        f"as 9:05, or head the column '{column} (s)' if it is seconds."
                    )
            if entry.request.id and first_with_id.setdefault(entry.request.id, row.number) != row.number:
                raise InputError(f"Row {first_with_id[entry.request.id]} has the same id, '{entry.request.id}'.")
            entries.append(entry)
        except InputError as error:
            causes[row.number] = str(error)

    _require_clear_dates(entries, calendar, path)
    kinds = Counter(isinstance(time, Moment) for entry in entries for time in (entry.ready, entry.deadline) if time)
    by_calendar = kinds[True] >= kinds[False]
    epoch = _epoch(store, entries if by_calendar or start else [], calendar, start, now)
    requests, repeats = dict[int, Request](), Counter[str]()
    known = _keys_of_rows(store)
    for entry in entries:
        try:
            request = _timed(entry, epoch, numbers_allowed=bool(start) or not by_calendar)
            content = _content(replace(entry.draft, ready=request.ready or 0.0, deadline=request.deadline))
            repeats[content] += not request.id
            key = known.get((content, repeats[content]), f"{ROW_KEY}{entry.row.number} after {before}")
            key = f"file id {request.id}" if request.id else key
            requests[entry.row.number] = replace(request, key=key)
        except InputError as error:
            causes[entry.row.number] = str(error)

    facts = {"day_s": epoch.seconds, "day": epoch.day or 0} if epoch else {}
    results = dict(zip(requests, dispatcher.submit_all([*requests.values()], now, **facts), strict=True))
    causes |= {number: str(result) for number, result in results.items() if isinstance(result, InputError)}
    rejected = [_rejected(sheet, row, causes[row.number]) for row in sheet.rows if row.number in causes]
    orders = [result for result in results.values() if isinstance(result, Order)]
    return Loaded(orders, len(store.orders) - before, rejected, _notes(sheet, epoch, causes))


def _content(order: Order) -> str:
    """What tells a row with no id from the others. A place goes by its name, since the map may have been corrected."""
    return repr((order.pickup.name, order.dropoff.name, float(order.ready), order.deadline, float(order.weight_kg)))


def _keys_of_rows(store: Store) -> dict[tuple[str, int], str]:
    """Of the stored rows with no id, by their content and which repeat of it each is."""
    keys, repeats = {}, Counter[str]()
    for order in store.orders.values():
        if order.key.startswith(ROW_KEY):
            repeats[content := _content(order)] += 1
            keys[content, repeats[content]] = order.key
    return keys


def _read_row(dispatcher: Dispatcher, sheet: Sheet, calendar: Calendar, row: Row) -> _Entry:
    cells = row.cells
    if row.fault:
        raise InputError(row.fault)
    weight_kg = sheet.quantity("weight", cells["weight"]) if cells["weight"] else USUAL_WEIGHT_KG
    if weight_kg is None:
        raise InputError(f"The weight '{cells['weight'][:40]}' is not a number of kilograms.")
    texts: dict[str, Any] = {name: cells[name] for name in ("pickup", "dropoff", "id", "code")}
    request = Request(**texts, note=cells["note"][:200], weight_kg=round(weight_kg, 6), row=row.number)
    draft = dispatcher.admission.draft(request, 0.0)
    ready, deadline = (_read_time(sheet, calendar, column, cells[column]) for column in ("ready", "deadline"))
    if isinstance(ready, Moment) and isinstance(deadline, Moment):
        deadline = deadline._replace(day=deadline.day or ready.day)
    if (
        isinstance(ready, float)
        and isinstance(deadline, float)
        and 0 < deadline - ready < LEAST_WINDOW_S
        and (ready % 1 or deadline % 1)
    ):
        raise InputError(
            f"The times '{cells['ready']}' and '{cells['deadline']}' are ambiguous: as seconds they are "
            f"{deadline - ready:.2g} s apart. Write a clock time as 9:05, or format the cells as times."
        )
    return _Entry(row, request, draft, ready, deadline)


def _lookalikes(sheet: Sheet) -> dict[str, str]:
    """The times with no unit that would be read as seconds, but were likely meant as something else."""
    columns = [column for column in ("ready", "deadline") if sheet.units.get(column) == ""]
    bare = {text for row in sheet.rows for c in columns if re.fullmatch(r"[\d.,]+", text := row.cells[c])}
    found = {text: "a clock time" for text in bare if re.fullmatch(_CLOCK_LIKE, text)}
    if len(bare) > 1 and all(re.fullmatch(r"(0?[7-9]|1\d|2[0-3])[0-5][05]", text) for text in bare):
        found |= dict.fromkeys(bare if any(row.cells["ready"] in bare for row in sheet.rows) else (), "a clock time")
    days = {text for text in bare if re.fullmatch(r"0[.,]\d{3,}|[45]\d{4}([.,]\d+)?", text)}
    return found | dict.fromkeys(days if not all(map(str.isdecimal, days)) else (), "a spreadsheet's count of days")


def _read_time(sheet: Sheet, calendar: Calendar, column: str, text: str) -> Time:
    if not text or (column == "ready" and text.casefold() in AT_ONCE):
        return None
    if (seconds := sheet.quantity(column, text)) is not None:
        if seconds < 0:
            raise InputError(f"The {column} '{text}' is before the start.")
        return seconds
    if moment := calendar.read(text):
        return moment
    raise InputError(
        f"The {column} '{text[:40]}' is not a time. Give seconds from the start, 9:05, or 2026-03-14 9:05."
    )


def _require_clear_dates(entries: list[_Entry], calendar: Calendar, path: Path) -> None:
    """Within one day it does not matter which number is the month."""
    days = {time.day for e in entries for time in (e.ready, e.deadline) if isinstance(time, Moment) and time.day}
    for row in (entry.row for entry in entries if len(days) > 1):
        for text in filter(calendar.is_ambiguous, (row.cells["ready"], row.cells["deadline"])):
            raise InputError(
                f"{path}, row {row.number}: the date '{text}' is ambiguous. Give --dates dmy or --dates mdy."
            )


def _epoch(store: Store, entries: list[_Entry], calendar: Calendar, start: str | None, now: float) -> Epoch | None:
    """The first that there is of: the store's, the one that was asked for, and the file's first ready time."""
    given = calendar.read(start) if start else None
    if start and not (given and given.seconds is not None):
        raise InputError(f"--start must be a time such as 8:00 or '2026-03-14 8:00', not '{start}'.")
    ready = [entry.ready for entry in entries if isinstance(entry.ready, Moment)]
    dated = [time.day for e in entries for time in (e.ready, e.deadline) if isinstance(time, Moment) and time.day]
    day = store.facts.get("day") or (given and given.day) or min(dated, default=None)
    if "day_s" in store.facts:
        return Epoch(day, store.facts["day_s"])
    first_s = min(map(Epoch(day, 0.0).on_clock, [given] if given else ready), default=None)
    return None if first_s is None else Epoch(day, first_s - now)


def _timed(entry: _Entry, epoch: Epoch | None, numbers_allowed: bool) -> Request:
    def on_clock(column: str, time: Time, unless_timed_s: float) -> float | None:
        typed = f"The {column} '{entry.row.cells[column]}' is ambiguous"
        if not isinstance(time, Moment):
            if time and not numbers_allowed:
                raise InputError(f"{typed} among clock times. Write it as one, or give --start if it means seconds.")
            return time
        if not epoch:
            raise InputError(f"{typed}: nothing says at what time the run begins. Give --start, as in --start 8:00.")
        return epoch.on_clock(time, unless_timed_s)

    ready, deadline = on_clock("ready", entry.ready, 0.0), on_clock("deadline", entry.deadline, DAY_S)
    return replace(entry.request, ready=ready or 0.0, deadline=deadline)


def _rejected(sheet: Sheet, row: Row, cause: str) -> Rejected:
    if row.is_short and "code" in sheet.units:  # its code may have slipped into another column
        cause = row.fault or "It has fewer cells than the headings, and they do not make an order."
        return Rejected(row.number, cause, {})
    return Rejected(row.number, cause, {name: text for name, text in row.cells.items() if name != "code"})


def _notes(sheet: Sheet, epoch: Epoch | None, rejected: Collection[int]) -> list[str]:
    notes = [f"There is no {name} column, so {what}." for name, what in UNLESS_GIVEN.items() if name not in sheet.units]
    blank = [str(row.number) for row in sheet.rows if not row.cells["weight"] and row.number not in rejected]
    if "weight" in sheet.units and blank:
        notes.append(f"A weight that is left out counts as {USUAL_WEIGHT_KG:g} kg, as in row {', '.join(blank[:10])}.")
    if sheet.ignored:
        notes.append(f"These columns are not used: {', '.join(repr(heading[:40]) for heading in sheet.ignored[:20])}.")
    return [*notes, f"The fleet's clock starts at {epoch}."] if epoch else notes


def write_orders(path: Path, store: Store, rejected: Iterable[Rejected] = ()) -> None:
    """Every order and every bad row, in the order of the file. Times are seconds from the start."""
    rows = [*map(describe, store.orders.values())]
    rows += [{**each.cells, "row": each.row, "status": "rejected", "reason": each.cause} for each in rejected]
    rows.sort(key=lambda row: (row["row"] is None, row["row"]))
    write_csv(path, COLUMNS, ([row.get(column) for column in COLUMNS] for row in rows))


def describe(order: Order) -> dict[str, Any]:
    times = order.ready, order.deadline, order.picked_up_at, order.finished_at, order.lateness_s
    ready, deadline, *progress = (time if time is None else round(time, 1) for time in times)
    asked = order.id, order.row, order.pickup.name, order.dropoff.name, ready, deadline, order.weight_kg
    values = *asked, order.status.value, order.robot, *progress, order.failure, order.explanation, order.note
    return dict(zip(COLUMNS, values, strict=True))


def summarize(orders: Collection[Order]) -> dict[str, Any]:
    """Lateness is that of the delivered orders, with zero for each that was on time."""
    lateness = [order.lateness_s for order in orders if order.lateness_s is not None]
    return {
        "orders": len(orders),
        "statuses": dict(Counter(order.status.value for order in orders)),
        "delivered": len(lateness),
        "late": sum(seconds > 0 for seconds in lateness),
        "mean_lateness_s": round(sum(lateness) / len(lateness), 1) if lateness else None,
    }
