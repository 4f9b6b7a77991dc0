"""The person at the terminal: asking before a robot moves, printing a count or a table, and Ctrl-C."""

import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest

from courier.core.errors import InputError


def confirm_motion() -> None:
    try:
        answer = input("Type yes to begin: ")
    except EOFError:
        answer = ""
        print()
    if answer.strip().casefold() not in ("y", "yes"):
        raise InputError("It was not confirmed, so nothing has moved. A script confirms with --yes.")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def print_table(rows: Iterable[Sequence[object]]) -> None:
    texts = [[_text(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*texts, fillvalue="")]
    for row in texts:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _text(cell: object) -> str:
    return "" if cell is None else f"{cell:.10g}" if isinstance(cell, float) else str(cell)


def until_interrupted() -> Callable[[], bool]:
    """Ctrl-C as a flag. Raised inside the middleware, KeyboardInterrupt would come out as some other error."""
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    return interrupted.is_set
