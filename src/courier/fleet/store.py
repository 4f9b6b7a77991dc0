"""The dispatcher's memory, in SQLite. A change is on the disk, whole or not at all, before anyone is told of it."""

import fcntl
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from courier.core.errors import InputError, RunError, suggestion
from courier.core.files import is_file
from courier.core.tasks import Task
from courier.fleet.orders import Order

FILE_NAME = "orders.sqlite"
FORMAT = 1

Experience = tuple[str, int, float, int]  # a footpath, the hour, the mean seconds that it took, and how often

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE facts (name TEXT PRIMARY KEY, value);
CREATE TABLE orders (id TEXT PRIMARY KEY, key TEXT UNIQUE, code TEXT NOT NULL, status TEXT, details TEXT);
CREATE TABLE tasks (robot TEXT PRIMARY KEY, details TEXT);
CREATE TABLE experience (path TEXT, hour INTEGER, seconds REAL, trips INTEGER, PRIMARY KEY (path, hour));
INSERT INTO facts VALUES ('format', {FORMAT});
COMMIT;
"""
_ORDER, _TASK = TypeAdapter(Order), TypeAdapter(Task)


class Store:
    """With no path it lasts only as long as the process. Any number may read, beside the one that writes."""

    def __init__(self, path: Path | None = None, *, read_only: bool = False) -> None:
        self._path = path
        if path and read_only and not is_file(path):
            raise InputError(f"There is no order store at {path}.")
        with ExitStack() as opened:
            if path and not read_only:
                _claim(path, opened)
            try:
                self._db = opened.enter_context(closing(sqlite3.connect(path or ":memory:", check_same_thread=False)))
                self._load(read_only)
            except (sqlite3.Error, ValueError) as error:
                cause = error if isinstance(error, sqlite3.Error | InputError) else "an entry is damaged"
                raise InputError(f"{path} cannot be read as an order store: {cause}.") from None
            self._opened = opened.pop_all()

    def _load(self, read_only: bool) -> None:
        db = self._db
        if not read_only and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.execute("PRAGMA journal_mode = WAL")
            db.executescript(_SCHEMA)
        db.execute("PRAGMA synchronous = FULL")
        self.facts: dict[str, Any] = dict(db.execute("SELECT name, value FROM facts"))
        if (found := self.facts.get("format")) != FORMAT:
            raise InputError(f"it has format {found}, and this version reads format {FORMAT}")
        self.orders: dict[str, Order] = {}  # in the order of acceptance
        self.open: dict[str, Order] = {}
        self.keys: dict[str, str] = {}
        self._index(_ORDER.validate_json(text) for (text,) in db.execute("SELECT details FROM orders ORDER BY rowid"))
        if (lost := self.facts.get("accepted", 0) - len(self.orders)) > 0:
            raise InputError(f"{lost} of its orders are gone, and would be delivered again")

    @property
    def clock(self) -> float:
        """The fleet's time at the last change. After a restart its clock goes on from here."""
        return float(self.facts.get("clock", 0.0))

    def order(self, order_id: str) -> Order:
        if order_id not in self.orders:
            raise InputError(f"There is no order '{order_id[:64]}'.{suggestion(order_id[:64], self.open)}")
        return self.orders[order_id]

    def code(self, order_id: str) -> str:
        """The secret that opens the compartment. It is for the robot and the recipient alone."""
        return str(self._db.execute("SELECT code FROM orders WHERE id = ?", (self.order(order_id).id,)).fetchone()[0])

    def tasks(self) -> dict[str, Task]:
        """What each robot was last told to do and has not been heard to finish, less any code."""
        return {robot: _TASK.validate_json(text) for robot, text in self._db.execute("SELECT * FROM tasks")}

    def experience(self) -> list[Experience]:
        return self._db.execute("SELECT * FROM experience").fetchall()

    def adopt_experience(self, run: Path) -> None:
        """Start from what another run has learned of the footpaths, unless this one has already learned something."""
        with open_run(run) as other:
            if not self.experience():
                self.save(experience=other.experience())

    def accept(self, orders: Mapping[Order, str], **facts: float | str) -> None:
        """Add orders, each with its code."""
        rows = ((o.id, o.key or None, code, o.status, _ORDER.dump_json(o).decode()) for o, code in orders.items())
        with self._transaction(facts | {"accepted": len(self.orders) + len(orders)}):
            self._db.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, ?)", rows)
        self._index(orders)

    def save(
        self,
        orders: Iterable[Order] = (),
        tasks: Mapping[str, Task | None] | None = None,
        experience: Iterable[Experience] = (),
        **facts: float | str,
    ) -> None:
        orders = list(orders)
        with self._transaction(facts):
            rows = ((order.status, _ORDER.dump_json(order).decode(), order.id) for order in orders)
            self._db.executemany("UPDATE orders SET status = ?, details = ? WHERE id = ?", rows)
            for robot, task in (tasks or {}).items():
                self._db.execute("DELETE FROM tasks WHERE robot = ?", (robot,))
                if task:
                    details = _TASK.dump_json(replace(task, code="")).decode()
                    self._db.execute("INSERT INTO tasks VALUES (?, ?)", (robot, details))
            self._db.executemany("REPLACE INTO experience VALUES (?, ?, ?, ?)", experience)
        self._index(orders)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _transaction(self, facts: Mapping[str, float | str]) -> Iterator[None]:
        try:
            with self._db:
                yield
                self._db.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())
        except sqlite3.OperationalError as error:
            raise RunError(f"Cannot write {self._path}: {error}.") from None
        self.facts.update(facts)

    def _index(self, orders: Iterable[Order]) -> None:
        for order in orders:
            self.orders[order.id] = self.open[order.id] = order
            if order.outcome:
                del self.open[order.id]
            if order.key:
                self.keys[order.key] = order.id


def open_run(run: Path) -> Store:
    """For reading: the store in a run's folder, or the file itself."""
    return Store(run if is_file(run) else run / FILE_NAME, read_only=True)


def resumed(run: Path) -> Store:
    """For writing: the store in a run's folder, which is new only if the run is."""
    store = Store(run / FILE_NAME)
    if "world" not in store.facts and (run / "settings.yaml").exists():
        store.close()
        raise InputError(
            f"{run} holds a run, but its {FILE_NAME} is empty, so its orders would be delivered again. "
            "Put that file back, or give another --out."
        )
    return store


def _claim(path: Path, opened: ExitStack) -> None:
    """Keep other dispatchers out until `opened` closes or this process ends, and other users for good."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = os.open(path.with_name(f".{path.name}.lock"), os.O_CREAT | os.O_RDWR, 0o600)
        opened.callback(os.close, lock)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.touch(0o600)
        path.chmod(0o600)  # SQLite gives its journal the same mode
    except BlockingIOError:
        raise InputError(f"Another dispatcher is using {path}. Stop it, or give another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
