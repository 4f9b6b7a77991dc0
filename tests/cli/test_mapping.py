import json
import math

import numpy as np
import PIL.Image
import pytest
import yaml

import bagfiles as bf
from commands import called
from courier.autonomy.localization.mapping import slam
from courier.bench.localization.mapping import absolute_errors, relation_errors
from courier.core.errors import InputError, RunError
from courier.core.geometry import Pose
from courier.core.readings import Scan
from courier.world.formats.load import load_world
from surveys import ROOM, course, survey, veering

POSES = course((4, 0), (4, -2), step_m=0.5)


def record(folder, ranges=lambda ranges: ranges):
    records = [
        ("/scan", r.stamp, bf.scan(r.stamp, ranges(r.ranges)))
        if isinstance(r, Scan)
        else ("/odom", r.stamp, bf.odom(r.stamp, *r.pose))
        for r in survey(POSES, ROOM, wheels=veering(1.1, 0.05))
    ]
    return bf.write_bag(folder, records).rename(folder / "bag")


def test_a_bag_becomes_a_map_that_loads_as_a_world(tmp_path):
    done = called("map", record(tmp_path), "--out", out := tmp_path / "out")
    assert f"{len(POSES)} scans" in done.stdout
    rows = np.genfromtxt(out / "trajectory.csv", delimiter=",", names=True)
    assert rows.dtype.names == ("t", "x", "y", "yaw")
    assert np.array(rows.tolist()) == pytest.approx(np.column_stack((100 + np.arange(len(POSES)) / 4, POSES)), abs=0.04)
    walls = [feature.shape.bounds for feature in load_world(str(out / "map.yaml")).levels[0].solids.features]
    assert (*np.min(walls, axis=0)[:2], *np.max(walls, axis=0)[2:]) == pytest.approx((-3, -3, 9, 5), abs=0.12)
    assert yaml.safe_load((out / "settings.yaml").read_text())["topics"]["scan"] == "/scan"
    assert PIL.Image.open(out / "trajectory.png").width > 500


def test_the_bench_scores_against_a_reference_in_another_frame(tmp_path):
    record(tmp_path)
    rows = [(100 + i / 4, *Pose(50, 9, 2).compose(pose)) for i, pose in enumerate(POSES)]
    np.savetxt(tmp_path / "reference.csv", rows, delimiter=",", header="t,x,y,yaw", comments="")
    (tmp_path / "relations.csv").write_text("scan_i,scan_j,dx,dy,dtheta\n0,4,2.5,0,0\n")  # it is really 2 m
    called("bench", "map", tmp_path, "--out", tmp_path / "out")
    figures = json.loads((tmp_path / "out" / "summary.json").read_text())["recordings"][tmp_path.name]
    assert figures["rmse_m"] < 0.03 and figures["scans_compared"] == len(POSES)
    assert yaml.safe_load((tmp_path / "out" / "settings.yaml").read_text())["folders"] == [str(tmp_path)]
    assert figures["relations_m"] == pytest.approx(0.5, abs=0.03)


def test_a_blind_lidar_and_too_wide_a_site_are_named(tmp_path, monkeypatch):
    bag = record(tmp_path, lambda ranges: ranges * math.nan)
    with pytest.raises(RunError, match="no beam on /scan tells anything"):
        called("map", bag, "--out", tmp_path / "out")
    monkeypatch.setattr(slam, "MAX_SIDE_M", 2.0)
    with pytest.raises(InputError, match="limit of 2 m across"):
        called("map", bag, "--out", tmp_path / "out")


def test_the_alignment_is_rigid_and_the_relations_are_in_the_first_scans_frame():
    reference = np.array(((0, -1, 0, 0), (1, 1, 0, 0), (7, 9, 9, 0)))
    stretched = np.array(((0, 5, 0, math.pi / 2), (1, 5, 3, math.pi / 2 + 0.1)))
    assert absolute_errors(stretched, reference) == pytest.approx((0.5, 0.5))
    assert relation_errors(stretched, np.array([(0, 1, 3, 0.4, 0)])) == pytest.approx((0.4, math.degrees(0.1)))
    with pytest.raises(InputError, match="from 0 to 1"):
        relation_errors(stretched, np.array([(0, 2, 3, 0, 0)]))
