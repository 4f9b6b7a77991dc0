import csv
import json
import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from commands import YARD, called, courier, pasted
from courier.bench.planning.osm_judge import FAULTS, RawMap
from exports import Export, ring

FILES = {
    "typo.yaml": "control:\n  sampels: 500\n",
    "broken.yaml": "features: [\n",
    "huge.yaml": "bounds: [0, 0, 50000, 10]\n",
    "map.yaml": "image: gone.pgm\nresolution: 0.05\norigin: [0, 0, 0]\noccupied_thresh: 0.65\nfree_thresh: 0.196\n",
}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--to", "Libary"], ["Libary", "'Library'"]),
        (["--world", YARD, "--to", "lecture"], ["Lecture Hall", "Lecture Annexe"]),
        (["--world", YARD, "--from", "post", "--to", "vault"], ["unreachable", "nearest reachable place"]),
        (["--to", "0,40"], ["inside Library", "'Library'"]),
        (["--world", "campsu"], ["'campus'"]),
        (["--world", "broken.yaml"], ["broken.yaml", "not valid YAML"]),
        (["--world", "huge.yaml"], ["limit"]),
        (["--world", "map.yaml"], ["gone.pgm", "missing"]),
        (["--settings", "typo.yaml"], ["sampels", "'samples'"]),
        (["--planner", "rtt"], ["rrt"]),
        (["--speed", "fast"], ["--speed"]),
    ],
)
def test_bad_input_exits_2_with_one_message(tmp_path, arguments, words):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    done = courier("deliver", *arguments, home=tmp_path)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert all(word in done.stderr for word in words), done.stderr
    assert not (tmp_path / "runs").exists()


def test_a_request_with_no_graph_says_how_to_start_one(tmp_path):
    done = courier("status", home=tmp_path)
    assert (done.returncode, "courier sim" in done.stderr) == (1, True)


def test_an_imported_world_has_the_same_places_and_edits_are_not_overwritten(tmp_path):
    def places(world):
        return json.loads(courier("world", "info", world, "--json", home=tmp_path).stdout)["places"]

    assert courier("world", "import", YARD, "--out", "mine.yaml", home=tmp_path).returncode == 0
    assert [place["name"] for place in places("mine.yaml") if not place["reachable"]] == ["Vault"]
    assert places("mine.yaml") == places(YARD)
    assert courier("world", "import", "campus", "--out", "mine.yaml", home=tmp_path).returncode == 2


def test_plan_goes_round_the_steps_and_draws_it(tmp_path):
    assert courier("plan", "--from", "0,6", "--to", "library", "--out", "p", home=tmp_path).returncode == 0
    path = np.loadtxt(tmp_path / "p/path.csv", delimiter=",", skiprows=1)
    assert path[[0, -1]] == pytest.approx(np.array([[0, 6], [0, 26.5]]), abs=0.01)
    assert np.abs(path[np.abs(path[:, 1] - 14.5) < 0.3, 0]).min() > 14  # past the end of the hedges
    assert min(PIL.Image.open(tmp_path / "p/plan.png").size) > 500


def test_a_suite_saves_each_episode_resumes_and_refuses_other_settings(tmp_path):
    def bench(*more):
        options = "--world", "room", "--pedestrians", 0, "--jobs", 1, "--out", "b"
        return courier("bench", "deliveries", *options, *more, home=tmp_path)

    assert bench("--episodes", 1).returncode == 0
    first = Path(tmp_path / "b/episodes/0/trajectory.csv").stat().st_mtime_ns
    assert bench("--episodes", 2).returncode == 0
    assert (tmp_path / "b/episodes/0/trajectory.csv").stat().st_mtime_ns == first
    rows = list(csv.DictReader((tmp_path / "b/episodes.csv").read_text().splitlines()))
    assert [(row["episode"], row["success"], row["at_fault_contacts"]) for row in rows] == [
        ("0", "1", "0"),
        ("1", "1", "0"),
    ]
    assert json.loads((tmp_path / "b/summary.json").read_text())["successes"] == 2
    assert bench("--randomize", "hard").returncode == 2


def test_a_delivery_in_the_room_needs_no_option(tmp_path):
    assert called("deliver", "--world", "room", "--in-process", "--out", tmp_path).exit_code == 0
    people = np.loadtxt(tmp_path / "people.csv", delimiter=",", skiprows=1)[:, 1]
    assert 0 < len(set(people)) < 10  # and not the 20 of a campus


def test_bench_plans_judges_paths_by_the_tags_and_its_replay_plans_the_same_path(tmp_path, monkeypatch):
    export = Export()
    export.way(ring(-30, -20, 30, 20), highway="footway")
    export.way(ring(-20, -10, 20, 10), natural="water")
    for name, x in (("West Hall", -45), ("East Hall", 33)):
        export.way(ring(x, -6, x + 12, 6), building="yes", name=name)
    (path := tmp_path / "my pond.osm").write_text(export.xml())
    bench = "bench", "plans", path, "--episodes", 2, "--jobs", 1, "--out"

    assert called(*bench, tmp_path / "safe").exit_code == 0
    rows = list(csv.DictReader((tmp_path / "safe/episodes.csv").read_text().splitlines()))
    assert [row["success"] for row in rows] == ["1", "1"]
    assert float(rows[0]["route_m"]) > 80  # round the pond, where straight across is 62

    monkeypatch.setattr(RawMap, "faults", lambda *_: dict.fromkeys(FAULTS, 1.0))
    monkeypatch.setattr("courier.bench.planning.plans.Plans.alone", True)  # in this process, which has that judge
    replay = re.findall(r"^ +(courier .*)", called(*bench, tmp_path / "failed").stdout, re.MULTILINE)[1]
    assert f"{rows[1]['route_m']} m" in called(*pasted(replay, tmp_path), "--out", tmp_path / "again").stdout
