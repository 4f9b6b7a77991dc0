"""What a run leaves behind is kept, and what it prints is safe to paste."""

import json
import re
import shutil
from pathlib import Path

import pytest

import courier as package
from commands import YARD, called, on_a_disk, pasted, read_until, start
from courier.core.errors import InputError, suggestion
from courier.core.files import share, write_yaml
from courier.runs.workers import Crash

OLD_SUITE = Path(__file__).with_name("old_suite")  # as version 0.1.0 wrote it, less the trajectory and the summary


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".command"}


def test_an_out_folder_takes_the_same_command_again_in_any_order_and_no_other(tmp_path):
    def plan(*options):
        return called("plan", *options, "--out", tmp_path)

    assert plan("--world", YARD, "--from", "post", "--to", "hall").exit_code == 0
    assert plan("--to=hall", "--seed", 0, "--from", "post", "--world", YARD).exit_code == 0
    before = contents(tmp_path)
    for start_at, end_at in (("post", "3,0"), ("hall", "post")):
        with pytest.raises(InputError, match=r"holds the results of another run .*--from post --to hall"):
            plan("--world", YARD, "--from", start_at, "--to", end_at)
    for other in (["deliver", "--in-process"], ["bench", "deliveries"]):
        with pytest.raises(InputError, match="holds the results of another run"):
            called(*other, "--world", YARD, "--from", "post", "--to", "hall", "--out", tmp_path)
    assert contents(tmp_path) == before


def test_an_out_folder_that_is_in_use_is_refused_even_to_the_same_command(tmp_path):
    slow = "deliver", "--world", "room", "--in-process", "--speed", 0.01, "--out", tmp_path / "run"
    with start(*slow, home=tmp_path) as first:
        try:
            read_until(first.stderr, "Starting")
            with pytest.raises(InputError, match="already running in"):
                called(*slow)
        finally:
            first.kill()


def test_a_read_only_out_folder_is_named(tmp_path):
    done = on_a_disk("ro", "deliver", "--world", "room", "--in-process", "--out", "disk", home=tmp_path)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Cannot write in disk: Read-only file system. Give another --out.\n",
    )


def test_a_suite_of_version_0_1_resumes_and_is_kept_from_other_runs(tmp_path, caplog):
    out, options = shutil.copytree(OLD_SUITE, tmp_path / "old"), ("--world", "room", "--pedestrians", 0)
    before = contents(out)
    for other in (["deliver", "--in-process"], ["bench", "deliveries", "--planner", "rrt"]):
        with pytest.raises(InputError, match=r"another run|other settings, such as settings.planning.planner"):
            called(*other, *options, "--out", out)
    assert contents(out) == before
    called("bench", "deliveries", *options, "--episodes", 2, "--jobs", 1, "--out", out)
    assert json.loads((out / "summary.json").read_text())["successes"] == 2
    assert (out / "episodes/0/result.json").read_bytes() == before[out / "episodes/0/result.json"]
    assert "Another version" in caplog.text


def test_a_delivery_of_version_0_1_repeats_and_is_kept_from_other_runs(tmp_path):
    shutil.copy(OLD_SUITE / "settings.yaml", tmp_path)  # a delivery saved the same config
    (tmp_path / "trajectory.csv").touch()
    same = "--world", "room", "--pedestrians", 0, "--out", tmp_path
    for other in (["deliver", "--in-process", "--seed", 1], ["bench", "deliveries"], ["sim"]):
        with pytest.raises(InputError, match="holds the results of another run"):
            called(*other, *same)
    assert called("deliver", "--in-process", *same).exit_code == 0


def test_a_printed_command_survives_the_shell_and_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("courier.bench.runner.Workers.as_done", all_fail)
    world, place = tmp_path / "my $(touch gone).yaml", 'Desk "A" $(touch gone)'
    write_yaml(world, {"bounds": [-3, -3, 6, 3], "places": {"Door": [0, 0], place: [3, 0]}})
    options = "--world", world, "--from", "Door", "--to", place, "--pedestrians", 0
    told = called("bench", "deliveries", *options, "--episodes", 1, "--seed", 4, "--out", tmp_path / "out").stdout
    words = pasted(re.search(r"^ +(courier .*)", told, re.MULTILINE)[1], tmp_path)
    assert words == ["deliver", "--in-process", *map(str, options), "--seed", "4"]
    assert f"to {place}" in called(*words, "--out", tmp_path / "again").stdout


def all_fail(_, work, folders, alone):
    return ((episode, Crash("a bug")) for episode in folders)


def test_a_delivery_repeats_from_its_own_settings(tmp_path):
    called("deliver", "--world", "room", "--seed", 3, "--in-process", "--out", tmp_path / "one")
    again = "deliver", "--settings", tmp_path / "one/settings.yaml", "--in-process", "--out", tmp_path / "two"
    with pytest.raises(InputError, match="with no other choices"):
        called(*again, "--seed", 4)
    assert called(*again).exit_code == 0
    assert (tmp_path / "one/trajectory.csv").read_text() == (tmp_path / "two/trajectory.csv").read_text()


def test_only_a_near_name_is_suggested():
    assert suggestion("bems", ["yaw_deg", "beams"]) == " Did you mean 'beams'?"
    assert suggestion("type", ["yaw_deg", "beams"]) == " The choices are yaw_deg, beams."


def test_the_version_in_reports_is_the_projects():
    assert f'version = "{package.__version__}"' in (share() / "pyproject.toml").read_text()
