import pytest

from courier.core import tables
from courier.core.errors import InputError
from courier.core.tables import read_numbers

CLEAN = "t,note,x\n1,start,2.5\n2,,-3\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.upper().replace("\n", "\r\n,,\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", ";").replace(".", ",").replace("start", "départ").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        b"t;note, if any;x\n1;;2,5\n2;;-3",
        b'A survey, of t\n\n"x", t\n"2.5", 1,\n-3,2',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    (path := tmp_path / "table.csv").write_bytes(saved)
    assert read_numbers(path, ("t", "x")).tolist() == [[1, 2.5], [2, -3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("t,x\n", "no rows"),
        ("t,y\n1,2", "no column 'x'"),
        ("t,x,x\n1,2,3", "more than one column 'x'"),
        ("title\nt,x\n\n1,north", "line 4: x must be a finite number, not 'north'"),
        ("t,x,note\n1,−3,départ", "not '−3'"),  # which could also be read as Windows-1252
        ("t,x\n1", "line 2: x must"),
        ("t,x\n1,nan", "line 2: x must"),
        ("t,x\n1,2,5", "line 2: It has 3 cells"),
        ('t,x\n"1,234",5', "line 2: t must"),
        ("t,x\n" + "1,2\n" * 30, "limit"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, monkeypatch, text, cause):
    monkeypatch.setattr(tables, "MAX_BYTES", 100)
    (path := tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_numbers(path, ("t", "x"))


def test_a_nan_may_stand_for_a_gap(tmp_path):
    (path := tmp_path / "table.csv").write_text("t,x\n1,NaN\n2,3\n")
    assert read_numbers(path, ("t", "x"), with_gaps=True).tolist() == [[2, 3]]
