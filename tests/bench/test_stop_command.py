import csv
import html
import json
import re
import shlex
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from commands import courier
from courier import __version__
from courier.core.files import read_yaml, share, write_yaml
from courier.core.messages import Autonomy
from courier.testing.stop_rig.outcomes import Outcome
from courier.testing.stop_rig.process_host import ProcessHost
from courier.testing.stop_rig.runner import rig_config, row_of
from courier.testing.stop_rig.sweep import load_sweep, plan_trials


def test_the_command_tells_a_violation_from_an_overrun_outside_the_envelope(tmp_path):
    """The profile claims its brakes down to a friction of 0.1, which holds when dry and not on ice."""
    profile = read_yaml(share() / "config" / "robots" / "courier.yaml")
    profile["envelope"]["min_friction"] = 0.1
    write_yaml(tmp_path / "boastful.yaml", profile)
    grounds = ("dry", "undeclared ice", "oil")
    scenarios = {
        name: {"triggers": "estop", "modes": "manual", "speeds": 1, "turns": 0, "grounds": name} for name in grounds
    }
    write_yaml(tmp_path / "mine.yaml", {"grounds": {"oil": {"friction": 0.07}}, "scenarios": scenarios})
    flags = ["--in-process", "--jobs", "1", "--profile", "boastful.yaml", "--scenarios", "mine.yaml", "--out", "."]
    done = courier("estop-test", *flags, home=tmp_path)

    assert done.returncode == 1, done.stderr
    rows = list(csv.DictReader((tmp_path / "trials.csv").read_text().splitlines()))
    assert [(row["trigger"], row["passed"], float(row["stop_m"]) <= float(row["limit_m"])) for row in rows] == [
        ("estop", "1", True),
        ("estop", "0", False),
        ("estop", "0", False),
    ]
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["passed"], summary["violations"], summary["overran_outside_envelope"]) == (False, 1, 1)
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [[mark.tag for mark in case] for case in suite] == [[], ["failure"], ["skipped"]]
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    page = (tmp_path / "report.html").read_text()
    assert "<h1>Simulated stop test" in page
    assert f"Campus Courier {__version__}" in page
    table = page.partition("<h2>Every trial</h2>")[2].partition("</section>")[0]
    listed = [re.findall("<td.*?>(.*?)</td>", line) for line in table.split("<tr")[2:]]
    assert [(cells[0], cells[4]) for cells in listed] == list(zip("012", Outcome, strict=False))
    for cells, row in zip(listed, rows, strict=True):
        assert float(cells[5]) == pytest.approx(20 - float(row["latency_ms"]), abs=0.1)
        assert float(cells[6]) == pytest.approx(float(row["limit_m"]) - float(row["stop_m"]), abs=0.01)
    assert "m to stop, not" in listed[2][7]
    replay = shlex.split(html.unescape(re.findall("<code>(.*?)</code>", table)[-1]))
    assert courier(*replay[1:], "--jobs", 1, "--out", "again", home=tmp_path).returncode == 0
    assert list(csv.DictReader((tmp_path / "again/trials.csv").read_text().splitlines())) == rows[2:]
    assert read_yaml(tmp_path / "settings.yaml")["profile"]["envelope"]["min_friction"] == 0.1


@pytest.mark.parametrize("controller", ["policy", "hybrid"])
def test_the_promises_hold_under_the_policy(controller):
    config = rig_config(controller=controller)
    trials = plan_trials(load_sweep(None, config), config, None, False)
    chosen = ("estop", "scan_silent", "sigkill_controller", "sigkill_perception")
    by_itself = {"mode": Autonomy.AUTONOMOUS, "ground": "dry", "friction": 0.8}
    ours = [replace(trial, **by_itself) for trial in trials if trial.trigger in chosen]
    assert [row_of(ProcessHost(config), config, trial)["passed"] for trial in ours] == [1] * len(chosen)


def test_the_timing_of_courier_stop_leaves_the_report_that_it_names(tmp_path):
    done = courier("bench", "stop", "--episodes", 1, "--out", "out", home=tmp_path)
    assert done.stdout.endswith("Report: out/report.html\n"), done.stderr
    assert "courier stop" in (tmp_path / "out/report.html").read_text()
    assert json.loads((tmp_path / "out/summary.json").read_text())["tries"] == 1
