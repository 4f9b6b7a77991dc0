"""The Python interface, against the command line, and its examples."""

import html
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import courier
from commands import called
from courier.core.files import write_yaml
from courier.kit import SpeedCap

ROOT = Path(__file__).parents[1]
TRIP = "room", "Door", "Desk"
WALKER = {"people": [{"path": [[2.5, 1.5], [2.5, -2]], "start": 1}]}


def test_importing_it_loads_nothing_heavy():
    script = "import sys, courier; print('numpy' in sys.modules, 'pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False False\n"


def test_it_drives_as_the_command_line_does_and_loads_what_that_wrote(tmp_path):
    write_yaml(tmp_path / "walker.yaml", WALKER)
    options = "--world=room --from=Door --to=Desk --seed=3 --pedestrians=0 --in-process -p control.samples:=300"
    called("deliver", *options.split(), "--scenario", tmp_path / "walker.yaml", "--out", tmp_path / "run")
    ours = courier.deliver(*TRIP, seed=3, pedestrians=0, scenario=WALKER, settings={"control.samples": 300})
    theirs = courier.load_run(tmp_path / "run")
    assert ours.result | {"wall_seconds": 0} == theirs.result | {"wall_seconds": 0}
    assert list(ours.trajectory) == list(theirs.trajectory)
    assert ours.trajectory["x"] == pytest.approx(theirs.trajectory["x"], abs=1e-4)
    for run in (ours, theirs):
        assert "<h1>Door to Desk</h1>" in html.unescape(re.search('srcdoc="([^"]*)"', run._repr_html_())[1])
    said = called("--version").output.removeprefix("courier ")
    assert said == (tmp_path / "run/VERSION").read_text() and said.strip() in theirs._repr_html_()


def test_a_loop_can_break_send_a_message_and_go_on():
    with courier.Delivery(*TRIP, pedestrians=0, randomize="none") as delivery:
        next(truth for truth in delivery if truth.twist.v > 0.5)
        until = delivery.now + 3
        for truth in delivery:
            delivery.send(SpeedCap(delivery.now, "mine", 0.0, "a test"))
            if delivery.now > until:
                assert truth.twist.is_still and delivery.status.reason == "a test"
                break


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"goal": "Dsek"}, "Did you mean 'Desk'"),
        ({"pedestrian": 3}, "Did you mean 'pedestrians'"),
        ({"settings": {"control": {"sample": 3}}}, "Did you mean 'samples'"),
        ({"scenario": {"people": [{"path": [[0, 1]], "times": [1, 2]}]}}, "one for each point"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_raises_with_the_command_lines_words(options, words):
    with pytest.raises(courier.InputError, match=words):
        courier.deliver("room", **options)


def test_a_folder_is_kept_from_another_delivery(tmp_path):
    for _ in range(2):
        with courier.Delivery(*TRIP, out=tmp_path):
            pass
    with pytest.raises(courier.InputError, match="another run"):
        courier.Delivery(*TRIP, seed=1, out=tmp_path)
    with pytest.raises(courier.InputError, match=r"no result\.json"):
        courier.load_run(tmp_path)


def test_a_released_result_opens():
    folders = [path.parent for path in ROOT.glob("tests/released/**/result.json") if b'"reason"' in path.read_bytes()]
    assert folders
    for folder in folders:
        assert courier.load_run(folder).result | {"format": 1} == json.loads((folder / "result.json").read_bytes())


def example(name, *arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return capsys.readouterr().out


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tools = {"monkeypatch": monkeypatch, "capsys": capsys}
    assert example("sweep.py", "1", **tools).count("% delivered") == 2
    assert "delivered, with 0 contacts" in example("encounter.py", **tools)
    before, after = np.array(re.findall(r"-?[\d.]+", example("learner.py", "30", **tools)), float)
    assert after > before
