import csv
import json

from typer.testing import CliRunner

from courier.cli.app import app
from courier.core.files import write_csv
from courier.fleet.orders import Request
from courier.fleet.store import Store
from courier.runs.run_config import make_config
from graphs import dispatcher_of

HANDOVERS_S = 45 + 60  # loading, and the wait for the recipient


def courier(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def test_plan_names_a_bad_row_and_plans_the_rest(tmp_path):
    (file := tmp_path / "in.csv").write_text("pickup,dropoff\nCafe,Library\nCafe,Moon\n")
    done = courier("orders", "plan", file, "--out", tmp_path)
    assert done.exit_code == 1 and "Row 3: Bad drop-off" in done.stderr and "1 of 2 orders" in done.stdout
    (row,) = csv.DictReader((tmp_path / "plan.csv").read_text().splitlines())
    assert row["robot"].startswith("robot") and 55 / 1.5 < float(row["delivered_at"]) - HANDOVERS_S < 150


def test_plan_gives_the_cause_of_each_order_that_no_battery_would_last(tmp_path):
    (file := tmp_path / "in.csv").write_text(
        "pickup,dropoff,ready\n" + "".join(f"Door,Desk,{h} h\n" for h in range(20))
    )
    done = courier("orders", "plan", file, "--world", "room", "--robots", 1)
    cause = "No robot can take it: every battery would be too low by then, and there is no charger"
    assert done.exit_code == 1 and done.stderr.count(cause) == done.stdout.split().count("none") > 0


def test_a_store_is_listed_without_codes_while_it_is_in_use(tmp_path):
    with Store(tmp_path / "orders.sqlite") as store:
        dispatcher_of(store=store).submit(Request("Cafe", "Library", id="A7", code="424242"), 0.0)
        assert courier("orders", "list", tmp_path).stdout.split()[6:] == ["A7", "Cafe", "Library", "waiting"]
        assert courier("orders", "code", tmp_path, "A7").stdout == "424242\n"


def test_bench_backlog_plans_every_order(tmp_path):
    assert courier("bench", "backlog", "--orders", 10, "--robots", 2, "--out", tmp_path).exit_code == 0
    assert json.loads((tmp_path / "summary.json").read_text())["orders"]["10"]["planned"] == 10


def test_bench_fidelity_shows_a_run_that_was_slower(tmp_path):
    """At 1 to 1.5 m/s, 48 m and the loading take 34 to 50 s."""
    make_config("campus").save(tmp_path)
    rows = [(0, 1, 112, "(-34,-24)", "(-34,24)"), (1, 0, 5, "Cafe", "Library")]
    write_csv(tmp_path / "episodes.csv", ("episode", "success", "seconds", "from", "to"), rows)
    courier("bench", "fidelity", tmp_path, "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert summary["deliveries"] == 1 and 34 / 112 < 1 + summary["bias_percent"] / 100 < 50 / 112


def test_a_code_in_a_short_row_is_neither_printed_nor_planned_as_a_time(tmp_path):
    (file := tmp_path / "in.csv").write_text("pickup,dropoff,ready,code,note\nDoor,Desk,774411\nDoor,Shelf,0,112233,x")
    done = courier("orders", "plan", file, "--world", "room", "--out", tmp_path / "out")
    told = done.stdout + done.stderr + (tmp_path / "out/plan.csv").read_text()
    assert (done.exit_code, "Row 2" in done.stderr, "1 of 2 orders" in done.stdout) == (1, True, True)
    assert "774411" not in told and "112233" not in told
