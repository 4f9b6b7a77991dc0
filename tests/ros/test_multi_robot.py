"""Two robots as ROS graphs, in one world."""

import csv
import json
from pathlib import Path

import pytest
from mcap.reader import make_reader

from commands import courier

ALLEY = Path(__file__).parents[1] / "support" / "alley.yaml"
ORDERS = 'pickup,dropoff,ready,deadline,weight,code\n"-7,2","-4,2",0,1,9,s3cr3t\n"-7,-2","-4,-2",0,1,9,s3cr3t\n'


@pytest.mark.long
def test_each_robot_delivers_under_its_own_namespace_and_no_bag_or_log_has_a_code(tmp_path):
    (tmp_path / "day.csv").write_text(ORDERS)
    options = "--world", ALLEY, "--pedestrians", 0, "--strategy", "nearest", "--speed", "max", "--console", 0
    done = courier("fleet", "day.csv", "--robots", 2, *options, "--out", "run", home=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = csv.DictReader((tmp_path / "run/orders.csv").read_text().splitlines())
    assert {(row["status"], row["robot"]) for row in rows} == {("delivered", "robot1"), ("delivered", "robot2")}
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert (summary["contacts"], summary["off_the_spot"]) == (0, 0)

    for robot in ("robot1", "robot2"):
        with (tmp_path / "run" / robot / "bag/bag.mcap").open("rb") as file:
            messages = [(channel.topic, message.data) for _, channel, message in make_reader(file).iter_messages()]
        assert {f"/{robot}/{topic}" for topic in ("scan", "cmd_vel", "tf")} <= {topic for topic, _ in messages}
        assert not any(b"s3cr3t" in data for _, data in messages)
    logs = [path.read_text() for path in (tmp_path / "run").glob("robot*/logs/*.log")]
    assert logs
    assert "s3cr3t" not in "".join((*logs, done.stdout, done.stderr))
