import csv
import json
import shutil

import pytest

from commands import called
from courier.bench.planning.grid import bench_grid
from courier.core.errors import InputError
from courier.core.files import share
from courier.runs.workers import Workers
from courier.world.formats.barn import read_barn

MAP = "type octile\nheight 3\nwidth 4\nmap\n....\n.@T.\n....\n"
INDEX = "world,start_x,start_y,start_yaw,goal_x,goal_y,optimal_time_s\n7,2,1,1.57,2,5,2.5\n"


def scenario_file(folder, *queries, grid=MAP):
    (folder / "tiny.map").write_text(grid)
    (folder / "tiny.scen").write_text("version 1\n" + "".join(f"0\tmaps/tiny.map\t4\t3\t{q}\n" for q in queries))
    return folder / "tiny.scen"


def barn_folder(folder, index=INDEX, world="x,y,radius\n0,0,0.1\n4,0,0.1\n2,3,0.3\n"):
    (folder / "worlds").mkdir()
    (folder / "index.csv").write_text(index)
    (folder / "worlds" / "world_7.csv").write_text(world)
    return folder


def test_rows_follow_the_file_and_a_wrong_length_is_a_pictured_failure(tmp_path):
    scenarios, out = scenario_file(tmp_path, "0 1 3 1 5", "0 0 0 0 0", "0 0 3 0 2.5", "0 0 1 0 1"), tmp_path / "out"
    summary = bench_grid(scenarios, out, 3, Workers(1))
    rows = csv.DictReader((out / "episodes.csv").read_text().splitlines())
    assert [(row["success"], float(row["length"])) for row in rows] == [("1", 5), ("1", 0), ("0", 3)]
    assert (summary["episodes"], summary["successes"]) == (3, 2)
    assert all((out / name).exists() for name in ("settings.yaml", "report.html", "episodes/2/run.png"))


@pytest.mark.parametrize(
    ("queries", "grid", "cause"),
    [
        ((), MAP, "no scenarios"),
        (("0 0 one 0 1",), MAP, "line 2 is not a scenario"),
        (("0 0 4 0 4",), MAP, "outside the map"),
        (("0 0 1 0 nan",), MAP, "not a length"),
        (("0 0 1 0 1",), MAP + "..\n", "not a grid map"),
        (("0 0 1 0 1",), MAP + "....\n", "is for a map of"),
    ],
)
def test_a_broken_scenario_names_its_cause(tmp_path, queries, grid, cause):
    with pytest.raises(InputError, match=cause):
        bench_grid(scenario_file(tmp_path, *queries, grid=grid), tmp_path / "out", None, Workers(1))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"index": ""}, "is empty"),
        ({"index": INDEX.replace("\n7", "\n8")}, r"Cannot read .*world_8\.csv"),
        ({"index": INDEX.replace("goal_x", "gx")}, "no column 'goal_x'"),
        ({"world": "x,y,radius\n1,nan,1\n"}, "line 2: y must be a finite number"),
        ({"world": "x,y,radius\n1,1\n"}, "line 2: radius"),
    ],
)
def test_a_broken_barn_folder_names_its_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        read_barn(barn_folder(tmp_path, **files))


def test_a_barn_world_with_no_way_through_is_a_pictured_failure(tmp_path):
    shut = "x,y,radius\n" + "".join(f"{x / 5},3,0.1\n" for x in range(21))
    folder, mine = barn_folder(tmp_path, world=shut), shutil.copy(share() / "config/robots/jackal.yaml", tmp_path)
    called("bench", "rrt", folder, "--profile", mine, "--peer-episodes", 0, "--out", tmp_path / "out")
    assert f"--profile {mine}" in (tmp_path / "out" / "report.html").read_text()
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["successes"] == 0
    assert (tmp_path / "out" / "episodes" / "7" / "run.png").exists()
