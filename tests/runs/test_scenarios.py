"""`--scenario`, and how the robot behaves among the people that one scripts."""

import json

import numpy as np
import pytest

from commands import called
from courier.bench.driving.deliveries import deliver
from courier.core.errors import InputError
from courier.core.geometry import norms
from courier.runs.delivery_scenario import make_delivery
from courier.runs.run_config import load_config, make_config


def config_for(tmp_path, script, mapped="[]", **more):
    (tmp_path / "world.yaml").write_text(f"bounds: [-3, -5, 15, 5]\nfeatures: {mapped}\n")
    (tmp_path / "scenario.yaml").write_text(script)
    (tmp_path / "ranges.yaml").write_text(
        "clutter_per_100m: 0\nwall_offset_m: 0\nstart_error_m: 0\nstart_error_deg: 0\n"
    )
    files = {"scenario": tmp_path / "scenario.yaml", "randomize": str(tmp_path / "ranges.yaml")}
    return make_config(str(tmp_path / "world.yaml"), start="0,0", end="12,0", pedestrians=0, **files, **more)


def drive(tmp_path, script, mapped="[]", **more):
    config = config_for(tmp_path, script, mapped, **more)
    return deliver(make_delivery(config), config.settings)


def test_people_set_off_at_their_time_or_when_the_robot_is_near(tmp_path):
    log, row = drive(
        tmp_path,
        "people:\n- {path: [[4, 3], [4, -3]], speed: 1.3, start: 2}\n"
        "- {path: [[9, 2], [9, -2]], speed: 1.8, when_within: 3}",
    )
    times, walks = log.table()["t"], np.array([truth.people_positions for truth in log.truths])
    assert walks[:, 0, 1] == pytest.approx(np.clip(3 - 1.3 * (times - 2), -3, 3), abs=0.04)
    assert norms(log.path()[(walks[:, 1, 1] < 2).argmax()] - (9, 2)) == pytest.approx(3, abs=0.1)
    assert (row["success"], row["at_fault_contacts"]) == (1, 0)


@pytest.mark.parametrize("seed", range(2))
def test_someone_who_steps_out_from_a_blind_corner_is_not_driven_into(tmp_path, seed):
    walls = "[{kind: building, box: [1, 1, 6, 5]}, {kind: building, box: [1, -5, 6, -1]}]"
    _, row = drive(tmp_path, "people: [{path: [[6.5, 2], [6.5, -4]], when_within: 2.8}]", walls, seed=seed)
    assert (row["success"], row["at_fault_contacts"]) == (1, 0)


def test_it_gives_way_early_to_someone_who_comes_head_on(tmp_path):
    log, row = drive(tmp_path, "people: [{path: [[14, 0], [-2, 0]], start: 2}]", seed=2)
    meeting = next(truth for truth in log.truths if truth.people_positions[0, 0] - truth.pose.x < 2)
    assert abs(meeting.pose.y) > 0.4
    assert (row["success"], row["contacts"]) == (1, 0)


def test_it_keeps_moving_in_a_stream_that_goes_its_way(tmp_path):
    stream = [{"path": [[x, y], [60, y]], "speed": 1.0} for x in np.arange(-9.0, 9, 2).tolist() for y in (-1.1, 1.1)]
    _, row = drive(tmp_path, json.dumps({"people": stream}))
    assert (row["success"], row["contacts"]) == (1, 0)
    assert row["frozen_s"] < 3


def test_it_passes_someone_who_has_stood_there_all_along_without_brushing_them(tmp_path):
    _, row = drive(tmp_path, "people: [{path: [[6, 0]]}]")
    assert (row["success"], row["contacts"]) == (1, 0)


def test_an_unmapped_solid_is_driven_round_and_an_unmapped_hazard_fails_the_delivery(tmp_path):
    log, row = drive(
        tmp_path, "features:\n- {kind: Wall, box: [4, -1, 4.3, 1]}\n- {kind: construction, box: [8, -5, 9, 5]}"
    )
    assert (row["failure"], row["contacts"]) == ("entered_hazard", 0)
    assert np.abs(log.path()[:, 1]).max() > 1.3


def test_a_run_keeps_its_scenario_and_so_repeats_without_the_file(tmp_path):
    config = config_for(tmp_path, "people: [{path: [[6, 1]]}]\nfeatures: [{kind: tree, at: [3, 2]}]")
    (tmp_path / "scenario.yaml").unlink()
    assert load_config(config.save(tmp_path)) == config


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("people: [{path: [[1, 1]], start: 1, when_within: 2}]", "not both"),
        ("people: [{path: [[1, 1]], speed: 50}]", "speed"),
        ("peple: []", "peple"),
        ("features: [{kind: keep_out, at: [3, 3]}]", "put it in the world"),
        ("features: [{kind: bench, at: [0, 0]}]", "where the robot starts"),
    ],
)
def test_a_bad_scenario_is_refused_with_its_cause(tmp_path, script, complaint):
    with pytest.raises(InputError, match=complaint):
        make_delivery(config_for(tmp_path, script))


def test_a_missing_scenario_is_named(tmp_path):
    with pytest.raises(InputError, match="no scenario file"):
        called("deliver", "--in-process", "--scenario", tmp_path / "none.yaml", "--out", tmp_path / "run")
