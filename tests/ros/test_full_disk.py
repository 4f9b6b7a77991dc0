"""A delivery over ROS on a disk that really fills up."""

import json

from commands import on_a_disk


def test_the_bag_gives_way_to_the_results(tmp_path):
    options = "--world", "room", "--pedestrians", 0, "--speed", "max", "--out", "disk/run"
    done, kept = on_a_disk("size=300k", "deliver", *options, home=tmp_path), tmp_path / "kept" / "run"
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads((kept / "result.json").read_text())["delivered"]
    assert {"trajectory.csv", "report.html"} <= {path.name for path in kept.iterdir()}
    assert [path.name for path in kept.rglob("*") if path.name[0] == "." or "bag" in path.name] == [".command"]
    assert "bag" in done.stderr
