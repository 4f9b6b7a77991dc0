"""`courier track`, `bench people`, `bench scans` and `train-people`, on a bag of one walker who passes a lidar."""

import csv
import json

import numpy as np
import pytest

import bagfiles
from commands import called
from courier.autonomy.weights import load_classifier
from courier.bench.perception.people import score
from courier.core.errors import InputError
from courier.core.files import share
from courier.recordings.tracking import Sightings
from scans import box_walls, scan_of

TIMES = np.arange(60) / 10


def walker_at(t):
    return np.array((3.0, 1.1 * t - 3))


def record(folder, times=TIMES):
    rng, records = np.random.default_rng(0), []
    for t in times:
        legs = [(*walker_at(t) + side * np.array((0.1, 0.2 * np.sin(6 * t))), 0.065) for side in (-1, 1)]
        ranges = scan_of(box_walls(-6, -6, 7, 6), legs, rng=rng).ranges
        records.append(("/scan", bagfiles.EPOCH + t, bagfiles.scan(bagfiles.EPOCH + t, ranges)))
    folder.mkdir()
    bagfiles.write_bag(folder, records).rename(folder / "bag")
    return folder


@pytest.fixture
def recording(tmp_path):
    return record(tmp_path / "walk")


def tracked(recording, out):
    called("track", recording / "bag", "--out", out)
    return list(csv.reader((out / "people.csv").read_text().splitlines()))


def test_a_bag_of_scans_alone_gives_one_row_for_the_walker_in_each_scan(recording, tmp_path):
    header, *rows = tracked(recording, tmp_path / "out")
    t, ids, *motion = np.array(rows, float)[-40:].T
    assert header == ["t", "id", "x", "y", "vx", "vy"]
    assert len(set(ids)) == 1 and t - bagfiles.EPOCH == pytest.approx(TIMES[-40:], abs=1e-4)
    assert np.transpose(motion[:2]) == pytest.approx(np.array([walker_at(each) for each in TIMES[-40:]]), abs=0.2)
    assert np.mean(motion[2:], axis=1) == pytest.approx((0, 1.1), abs=0.1)


def test_what_comes_later_changes_no_row(recording, tmp_path):
    early = tracked(record(tmp_path / "half", TIMES[:30]), tmp_path / "early")
    assert len(early) > 10 and early == tracked(recording, tmp_path / "whole")[: len(early)]


def test_the_benchmark_scores_against_labels_and_with_none_counts_every_track_as_a_phantom(recording, tmp_path):
    def figures(out):
        called("bench", "people", recording, "--jobs", 1, "--out", tmp_path / out)
        return json.loads((tmp_path / out / "summary.json").read_text())["recordings"]["walk"]

    assert figures("unlabelled")["phantoms_per_scan"] > 0.8
    rows = [f"{bagfiles.EPOCH + t},7,{walker_at(t)[0]},{walker_at(t)[1]}\n" for t in TIMES]
    (recording / "labels.csv").write_text("t,id,x,y\n" + "".join(rows))
    labelled = figures("labelled")
    assert (labelled["phantoms_per_scan"], labelled["id_changes"]) == (0, 0) and labelled["recall"] > 0.8


def test_the_score_of_a_worked_example():
    labels = np.array([(t, 1, 2.0, 0.0) for t in range(4)])
    rows = [[(5, 2.1, 0)], [(5, 2.6, 0), (6, 2.0, 0)], [(6, 2.9, 0), (8, -2, 0)], [(6, 2.0, 0)]]
    scans = [Sightings(t, np.array(each, float), 0.0) for t, each in enumerate(rows)]
    expected = {"scans": 4, "labels": 4, "recall": 0.75, "phantoms_per_scan": 0.5, "id_changes": 1}
    assert score(scans, labels, (-90, 90)) == expected


def test_real_and_simulated_scans_are_drawn_and_counted(recording, tmp_path):
    called("bench", "scans", recording, "--jobs", 1, "--randomize", "hard", "--out", tmp_path / "out")
    figures = json.loads((tmp_path / "out" / "summary.json").read_text())["recordings"]["walk"]
    assert figures["real_lost"] == 0 < figures["simulated_lost"]
    assert (tmp_path / "out" / "episodes" / "walk" / "scans.png").read_bytes().startswith(b"\x89PNG")


def test_training_writes_a_classifier_that_the_settings_can_name(recording, tmp_path):
    called("train-people", recording / "bag", "--share", 1, "--drives", 2, "--updates", 3, "--out", tmp_path / "new")
    (tmp_path / "settings.yaml").write_text(f"perception: {{weights: {tmp_path / 'new' / 'people.safetensors'}}}")
    called("track", recording / "bag", "--settings", tmp_path / "settings.yaml", "--out", tmp_path / "own")
    assert (tmp_path / "own" / "people.csv").read_text().count("\n") != len(tracked(recording, tmp_path / "shipped"))
    with pytest.raises(InputError, match="another"):
        load_classifier(str(share() / "config" / "policy.safetensors"))
