"""A map from a slow lidar on a robot that turns fast, through a bag as `courier map` reads it."""

import json
from dataclasses import replace

from commands import called
from courier.bench.localization import deskew
from courier.runs.run_config import make_config


def test_the_walls_are_where_they_are_whichever_beam_the_driver_stamps(tmp_path):
    assert called("bench", "deskew", "--jobs", 1, "--out", tmp_path).exit_code == 0
    figures = json.loads((tmp_path / "summary.json").read_text())["stamped_beam"]
    assert list(figures) == ["first", "last"]
    assert all(each["share_off"] < 0.02 and each["wall_cells"] > 500 for each in figures.values()), figures


def test_the_benchmark_fails_if_the_scans_hide_their_timing(tmp_path, monkeypatch):
    monkeypatch.setattr(deskew, "Scan", lambda *fields, scan=deskew.Scan: replace(scan(*fields), beam_s=0.0))
    row = deskew.DeskewSuite(make_config()).run("first", tmp_path)
    assert (row["failure"], row["share_off"] > 0.05) == ("smeared", True), row
