import sqlite3
from contextlib import closing

import pytest

from courier.bench.fleet.crashes import CrashTest
from courier.core.errors import InputError
from courier.fleet.orders import Request
from courier.fleet.site_model import site_model
from courier.fleet.store import Store, open_run
from graphs import campus, dispatcher_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "orders.sqlite"


def crash_test(path, orders):
    return CrashTest(site_model(*campus()).travel, path, orders, robots=2, seed=0)


def test_sigkill_loses_and_repeats_no_order(path):
    (killed := crash_test(path, 7)).run()
    found = killed.audit()
    assert killed.kills > 15 and found["delivered"] and found["returned"]
    assert (found["lost"], found["repeated"], found["wrong"]) == (0, 0, 0)


def test_the_audit_notices_a_store_that_forgets(path, monkeypatch):
    monkeypatch.setattr("courier.bench.fleet.crashes.LIMIT_S", 400.0)
    monkeypatch.setattr("courier.bench.fleet.crashes.Store", lambda path=None: Store())
    (killed := crash_test(path, 2)).run()
    assert killed.audit()["lost"] == 2


def test_one_dispatcher_writes_while_others_may_read(path):
    with Store(path) as store:
        order = dispatcher_of(store=store).submit(Request("Cafe", "Library"), 0.0)
        with pytest.raises(InputError, match="Another dispatcher"):
            Store(path)
        with open_run(path.parent) as reader:
            assert reader.orders == {order.id: order} and reader.code(order.id) == store.code(order.id)
        assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}  # they hold the codes


@pytest.mark.parametrize(
    ("damage", "cause"),
    [("UPDATE facts SET value = 2 WHERE name = 'format'", "format 2"), ("UPDATE orders SET details = '{'", "damaged")],
)
def test_a_store_that_cannot_be_read_is_refused(path, damage, cause):
    with Store(path) as store:
        dispatcher_of(store=store).submit(Request("Cafe", "Library"), 0.0)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(damage)
    with pytest.raises(InputError, match=cause):
        Store(path)


def test_another_file_is_left_as_it_is(path):
    path.write_text("my notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        Store(path)
    assert path.read_text() == "my notes " * 100


def test_a_store_that_cannot_be_written_does_not_stay_locked(tmp_path):
    (path := tmp_path / "orders.sqlite").symlink_to(tmp_path / "unmounted" / "orders.sqlite")
    with pytest.raises(InputError, match="Cannot write"):
        Store(path)
    path.unlink()
    Store(path).close()
