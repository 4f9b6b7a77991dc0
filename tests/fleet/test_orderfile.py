import csv
import re
from dataclasses import replace

import pytest

from courier.core.errors import InputError
from courier.core.files import share
from courier.fleet import sheet
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.orderfile import load_orders, write_orders
from courier.fleet.store import Store
from graphs import campus, dispatcher_of

HEAD = "pickup,dropoff,ready,deadline,weight\n"
CLEAN = HEAD + "Mail Room,Library,0,1500,2.5\nCafe,Arts Centre,300,3600,0.5\n"
MEANT = [("Mail Room", "Library", 0, 1500, 2.5), ("Cafe", "Arts Centre", 300, 3600, 0.5)]


@pytest.fixture
def load(tmp_path):
    def load(content, dispatcher=None, **options):
        (path := tmp_path / "orders.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_orders(dispatcher or dispatcher_of(), path, 0.0, **options)

    return load


def timed(first, second):
    return f"{HEAD}Mail Room,Library,{first},2.5\nCafe,Arts Centre,{second},0.5\n"


SAVED = {
    "clean": CLEAN,
    "csv utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows": CLEAN.replace("Cafe", "Café").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "german": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1500", "1.500"),
    "thousands": CLEAN.replace("1500", '"1,500"'),
    "title and empty rows": "Deliveries,,,,\n,,,,\n" + CLEAN + ",,,,\n" * 200_000,
    "empty columns": CLEAN.replace("\n", "," * 1000 + "\n"),
    "headings": "Weight (g), To ,From,Ready (min),Due [min],Who\n2500,library,MAIL,0,25,x\n500,Arts,cafe,5,60,y\n",
    "units": CLEAN.replace("2.5", "2.5 kg").replace("0.5", "500g").replace("3600", "1 h"),
    "wrapped heading": CLEAN.replace("weight", '"Weight\n(kg)"'),
    "full width": CLEAN.replace("2.5", "\uff12\uff0e\uff15"),
    "clock": timed("9:00,9:25", "09:05:00,10:00"),
    "am and pm": timed("11:50 AM,12:15 PM", "11:55 am,12:50 pm"),
    "dots and noon": timed("11.35 am,noon", "11h40,12.35pm"),
    "over midnight": timed("2026-03-14 23:50,2026-03-15 00:15", "2026-03-14T23:55,2026-03-15T00:50"),
    "us dates": timed("3/14/2026 23:50,3/15/2026 0:15", "3/14/2026 23:55,3/15/2026 0:50"),
    "zones": timed("2026-03-14T09:00Z,2026-03-14T10:25+01:00", "2026-03-14T09:05Z,2026-03-14T10:00Z"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_it_is_saved_gives_the_clean_result(load, form):
    loaded = load(SAVED[form])
    assert [(o.pickup.name, o.dropoff.name, o.ready, o.deadline, o.weight_kg) for o in loaded.orders] == MEANT
    assert not loaded.rejected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Libary,Cafe,0,600,1", "Did you mean 'Library'"),
        ("Cafe,Cafe,0,600,1", "both 'Cafe'"),
        ('"0,35",Cafe,0,600,1', "inside Library"),
        ("Cafe,Library,0,600,13", "too heavy"),
        ("Cafe,Library,0,600,-1", "zero or more"),
        ("Cafe,Library,0,600,#REF!", "'#REF!' is not a number"),
        ("Cafe,Library,600,60,1", "before the ready time"),
        ("Cafe,Library,soon,600,1", "'soon' is not a time"),
        ("Cafe,Library,0.375,0.385,1", "ambiguous"),
        ("Cafe,Library,0,600,1,5", "6 cells"),
        ('"Cafe,Library,0,600,1', "quote"),
        ("Cafe," * 300, "too long"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_kept(load, row, cause):
    loaded = load(CLEAN.replace("\nCafe", f"\n{row}\nCafe"))
    assert [order.row for order in loaded.orders] == [2, 4]
    assert [each.row for each in loaded.rejected] == [3] and cause in loaded.rejected[0].cause


REFUSED = {
    "is empty": "",
    "no headings": "a,b\n1,2\n",
    "two columns for the weight": "pickup,dropoff,weight,Weight\n",
    "workbook": b"PK\x03\x04 and so on",
    "--dates": timed("1/2/2026 9:00,1/2/2026 9:30", "1/3/2026 9:00,1/3/2026 9:30"),
    "10 MB": b"x" * (sheet.MAX_BYTES + 1),
    "limit of 20,000 orders": HEAD + "a,b\n" * (sheet.MAX_ROWS + 1),
    "100,000 lines": HEAD + "\n" * sheet.MAX_LINES + "a,b",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(load, cause):
    with pytest.raises(InputError, match=cause):
        load(REFUSED[cause])


def test_options_settle_what_is_ambiguous(load):
    assert [order.ready for order in load(REFUSED["--dates"], dates="mdy").orders] == [0, 86_400]
    assert [order.ready for order in load(SAVED["clock"], start="8:00").orders] == [3600, 3900]


def test_a_weight_that_is_left_out_is_pointed_out(load):
    assert "counts as 1 kg, as in row 3" in load(CLEAN.replace("0.5", "")).notes[0]


def test_a_rejected_row_is_not_said_to_have_the_usual_weight(load):
    loaded = load(CLEAN + "End of list\n")
    assert ([each.row for each in loaded.rejected], loaded.notes) == ([4], [])


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#NAME?", "#DIV/0!"])
def test_a_spreadsheets_error_is_rejected_and_a_comment_is_skipped(load, error):
    loaded = load(f"pickup,dropoff\n# Monday, early\n{error},Library\nCafe,Library\n")
    assert ([each.row for each in loaded.rejected], [order.row for order in loaded.orders]) == ([3], [4])


def test_reading_a_file_again_orders_only_its_new_rows(load, tmp_path):
    twice = CLEAN + "Mail Room,Library,0,1500,2.5\n"
    for content, new in ((CLEAN, 2), (CLEAN, 0), (twice, 1), (twice.replace(",", ";"), 0)):
        with Store(tmp_path / "orders.sqlite") as store:
            assert load(content, dispatcher_of(store=store)).new == new


def test_results_hold_no_code_and_no_formula(load, tmp_path):
    dispatcher = dispatcher_of()
    rows = "Cafe,Library,=1+1,0424242\nCafe,Nowhere,,0535353\nCafe,0646464\n"
    loaded = load("pickup,dropoff,note,code\n" + rows, dispatcher)
    write_orders(results := tmp_path / "results.csv", dispatcher.store, loaded.rejected)
    written = list(csv.DictReader(results.read_text().splitlines()))
    assert [row["status"] for row in written] == ["waiting", "rejected", "rejected"] and written[0]["note"] == "'=1+1"
    assert dispatcher.store.code("1") == "0424242"
    assert not any(code in results.read_text() + repr(loaded) for code in ("424242", "535353", "646464"))


def test_the_example_is_good(load):
    loaded = load((share() / "worlds" / "campus-orders.csv").read_bytes())
    assert len(loaded.orders) == 12 and not loaded.rejected


@pytest.mark.parametrize(
    "text",
    [
        "ready,deadline\n2026-03-14T09:00+01:00,2026-03-14 9:30 GMT+1",
        "ready,deadline\n2026-03-14T09:00+01:00,Sat Mar 14 2026 09:30:00 GMT+0100",
        "pickup date,pickup time,due date,due time\n2026-03-14,23:45,2026-03-15,0:15",
        "ready (days),deadline (s)\n0,1800",
    ],
)
def test_zones_units_and_dates_in_their_own_column_are_read(load, text):
    (order,) = load("pickup,dropoff," + text.replace("\n", "\nMail Room,Library,")).orders
    assert (order.ready, order.deadline) == (0, 1800)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ready,deadline\n9.00,13.00", "a clock time"),
        ("ready,deadline\n1000,1030", "a clock time"),
        ("ready,deadline\n46095.375,", "count of days"),
        ("ready,deadline\n9:00 EST,9:30 PST", "other zones"),
        ("ready,code,note\n774411", "may be its code"),
        ("code\n5", "4 to 64"),
        ("ready,deadline\n9:00 EST,15:00 UTC", "other zones"),
    ],
)
def test_what_could_mean_two_things_is_refused_with_the_cause(load, text, cause):
    (rejected,) = load("pickup,dropoff," + text.replace("\n", "\nMail Room,Library,")).rejected
    assert (cause in rejected.cause, "774411" in repr(rejected)) == (True, False)


def test_a_row_with_no_id_is_not_ordered_again_after_its_place_has_moved(load):
    store, (world, profile) = Store(), campus()
    moved = world.with_places(replace(p, x=p.x + 0.2) if p.name == "Library" else p for p in world.places)
    assert [load(CLEAN, Dispatcher(each, profile, store, [])).new for each in (world, moved)] == [2, 0]


@pytest.mark.parametrize("blank", ["-", "n/a", " "])
def test_a_dash_or_a_space_is_no_code(load, blank):
    load(f"pickup,dropoff,code\nMail Room,Library,{blank}\n", dispatcher := dispatcher_of())
    assert re.fullmatch(r"\d{6}", dispatcher.store.code("1"))


def test_a_row_that_comes_again_with_another_code_is_refused_and_not_doubled(load):
    dispatcher, text = dispatcher_of(), "pickup,dropoff,code\nMail Room,Library,"
    load(text + "1234", dispatcher)
    assert "other details" in load(text + "5678", dispatcher).rejected[0].cause
    assert len(dispatcher.orders()) == 1


def test_a_row_that_comes_again_with_another_note_is_refused_and_not_doubled(load):
    dispatcher, text = dispatcher_of(), "pickup,dropoff,note\nMail Room,Library,"
    load(text + "Books", dispatcher)
    assert "other details" in load(text + "Glassware", dispatcher).rejected[0].cause
    assert len(dispatcher.orders()) == 1


def test_a_unit_in_a_heading_is_never_dropped(load):
    (order,) = load("pickup,dropoff,ready (days),deadline (h),weight (stone)\nMail Room,Library,1,25,1\n").orders
    assert (order.ready, order.deadline, order.weight_kg) == pytest.approx((86_400, 90_000, 6.35), abs=0.01)
