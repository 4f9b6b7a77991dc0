"""The `causes` suite: a fault is planted in a delivery, and the first sentence of its report must name it."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from courier.bench.runner import Row, Suite, Summary, outcome, success_rate
from courier.core.files import validate
from courier.core.messages import SpeedLimit
from courier.core.readings import Estop, Message, Scan
from courier.runs.delivery import in_process, judge, save_delivery
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.sim.randomization import stream
from courier.world.formats.scenariofile import ScenarioFile

ROOM = {"world": "room", "start": "Door", "end": "Desk"}
INDOORS = {"world": "campus", "start": "Cafe", "end": "Physics Lab"}
ACROSS_M = (-2.5, 2.5)  # from wall to wall of the room


@dataclass(frozen=True)
class Plant:
    words: str  # a regular expression, which no other plant's sentence may match
    trip: dict[str, Any] = field(default_factory=ROOM.copy)
    scenario: dict[str, Any] = field(default_factory=dict)
    sent: Message | None = None
    silenced: type[Message] | None = None
    has_depth: bool = True


def plants(x_m: float) -> dict[str, Plant]:
    """What lies across the room begins at `x_m`."""
    south, north = ACROSS_M

    def across(kind: str, deep_m: float, **more: float) -> dict[str, Any]:
        return {"features": [{"kind": kind, "box": [x_m, south, x_m + deep_m, north], **more}]}

    return {
        "wall": Plant("blocked by an obstacle", scenario=across("wall", 0.2)),
        "drop": Plant("blocked by a drop", scenario=across("pit", 0.8, depth=0.2)),
        "low_obstacle": Plant("blocked by a step", scenario=across("block", 0.3, height=0.1)),
        "unseen_pit": Plant("fell over an edge", scenario=across("pit", 0.8, depth=0.2), has_depth=False),
        "door": Plant("door did not open", INDOORS | {"broken": ("door",)}),
        "lift": Plant("lift is not working", INDOORS | {"broken": ("lift",)}),
        "battery": Plant("battery", ROOM | {"charge": 0.0001}),
        "stop_button": Plant("[Ee]mergency stop is pressed", sent=Estop(0.0, True)),
        "speed_limit": Plant("speed limit", sent=SpeedLimit(0.0, 0.02)),
        "lidar": Plant("lidar failed", silenced=Scan),
    }


@dataclass(frozen=True)
class Causes(Suite):
    """The seed sets the conditions, where the fault lies and when it begins."""

    title = "Causes of failures"

    def episodes(self) -> Sequence[str]:
        return list(plants(0.0))

    def run(self, episode: str, folder: Path) -> Row:
        rng = stream(self.config.seed, episode)
        every, begins_s = plants(rng.uniform(1.4, 1.9)), rng.uniform(1.0, 3.0)
        plant, profile = every[episode], self.config.profile
        changes = {"scenario": validate(ScenarioFile, plant.scenario, episode)}
        robot = {"profile": profile if plant.has_depth else profile.changed(depth=None)}
        delivery = make_delivery(self.config.model_copy(update=plant.trip | changes | robot))
        with Lockstep(delivery.scenario, self.config.settings) as run:
            for _ in in_process(run, delivery):
                if run.now > begins_s:
                    run.silenced = plant.silenced or ()
                    if plant.sent:
                        run.send(plant.sent)
        save_delivery(folder, delivery, run.log, judge(delivery, run.log))
        opening = re.search(r"</h1>\s*<p[^>]*>(.*?)</p>", (folder / "report.html").read_text(), re.DOTALL)
        sentence = html.unescape(opening[1]).strip() if opening else ""
        named = [name for name, each in every.items() if re.search(each.words, sentence)]
        return outcome("" if named == [episode] else "misnamed", run.now, sentence)

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return success_rate(rows) | {"sentences": {row["episode"]: row["reason"] for row in rows}}

    def replay(self, episode: str) -> str:
        return self.command_line()
