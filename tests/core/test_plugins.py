from pathlib import Path

import numpy as np
import pytest
import shapely

from courier.core.errors import InputError
from courier.runs.delivery import judge, run_in_process
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import make_config

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugins.yaml"


def test_the_example_planner_controller_and_sensor_make_a_delivery():
    config, caps = make_config("room", start="Door", end="Shelf", settings=EXAMPLE, pedestrians=0), set()
    delivery = make_delivery(config)
    with Lockstep(delivery.scenario, config.settings) as run:
        run_in_process(run, delivery, lambda log: caps.add(log.safety.cause))
    assert judge(delivery, run.log)["delivered"]
    assert [type(run.stack.stages[name]).__name__ for name in ("planner", "controller")] == ["Beeline", "PurePursuit"]
    line = shapely.LineString((delivery.start.xy, delivery.end.xy))
    assert line.distance(shapely.points(run.log.path())).max() < 0.6
    assert "sonar" in caps
    assert np.abs(run.log.table()["v"]).max() < 0.85


def test_the_gate_holds_a_plug_in_that_would_drive_into_a_wall(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from courier.kit import NavCommand, Twist\n"
        "class Reckless:\n"
        "    def __init__(self, world, profile): pass\n"
        "    def observe(self, message, now): pass\n"
        "    def step(self, now): return [NavCommand(now, Twist(9.0, 0.0))]\n"
    )
    (settings := tmp_path / "mine.yaml").write_text("plugins: {controller: mine.py:Reckless}")
    config = make_config("room", start="Door", end="Shelf", settings=settings, pedestrians=0)
    delivery = make_delivery(config)
    with Lockstep(delivery.scenario, config.settings) as run:
        while run.now < 10:
            run.tick()
    assert run.log.distance_m() > 1
    assert (run.log.truths[-1].contacts, run.log.safety.cause) == (0, "obstacle")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Mine", "must read FILE.py:CLASS"),
        ("absent.py:Mine", "absent.py cannot be loaded. FileNotFoundError"),
        ("no_such_module:Mine", "ModuleNotFoundError"),
        ("broken.py:Mine", "ZeroDivisionError"),
        ("mine.py:Mien", "no class 'Mien'. Did you mean 'Mine'"),
        ("mine.py:Mine", "no method 'step'"),
        ("collections:Counter", "no method 'observe'"),
    ],
)
def test_a_bad_plug_in_is_refused_before_anything_starts(tmp_path, name, cause):
    (tmp_path / "mine.py").write_text("class Mine:\n    def observe(self): pass\n")
    (tmp_path / "broken.py").write_text("1 / 0")
    (settings := tmp_path / "mine.yaml").write_text(f"plugins: {{planner: '{name}'}}")
    with pytest.raises(InputError, match=cause):
        make_config(settings=settings)
