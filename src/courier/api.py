"""Simulated deliveries from Python: `courier.deliver`, `courier.Delivery` and `courier.load_run`."""

import hashlib
import html
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from courier.cli.folders import claim, release
from courier.core.errors import InputError, RunError, suggestion
from courier.core.files import validate
from courier.core.geometry import Array
from courier.core.ground_truth import Truth
from courier.core.messages import MissionStatus
from courier.core.parameters import flattened, with_parameter
from courier.core.readings import Message
from courier.runs.run_config import RunConfig, make_config
from courier.runs.saved import read_columns, read_result
from courier.world.formats.scenariofile import ScenarioFile

__all__ = ["Delivery", "InputError", "Run", "RunError", "deliver", "load_run"]

AnyPath = str | os.PathLike[str]
Where = str | tuple[float, float]


@dataclass(frozen=True)
class Run:
    """`result` is as in result.json, and `trajectory` has the columns of trajectory.csv."""

    result: dict[str, Any]
    trajectory: dict[str, Array] = field(repr=False)
    folder: Path | None
    _page: Callable[[], str] = field(repr=False)

    def _repr_html_(self) -> str:
        """For a notebook: its report, in a frame that can reach nothing else."""
        frame = 'sandbox="allow-scripts" style="width: 100%; height: 900px; border: 0"'
        return f'<iframe {frame} srcdoc="{html.escape(self._page())}"></iframe>'


def load_run(folder: AnyPath) -> Run:
    """A delivery, an episode of a benchmark, or a robot's job. One that was cut off may have no trajectory."""
    result = read_result(path := Path(folder).expanduser())

    def page() -> str:
        return report.read_text() if (report := path / "report.html").exists() else html.escape(result["reason"])

    return Run(result, read_columns(path / "trajectory.csv"), path, page)


def deliver(*arguments: Any, **options: Any) -> Run:
    """Carry a parcel in one process, as `courier deliver --in-process` does. It takes the arguments of `Delivery`."""
    with Delivery(*arguments, **options) as delivery:
        return delivery.finish()


class Delivery:
    """A delivery for a loop of your own. In a `with` block, each turn of a `for` is one tick of 25 ms."""

    def __init__(
        self,
        world: AnyPath = "campus",
        start: Where | None = None,
        goal: Where | None = None,
        *,
        via: Sequence[Where] = (),
        scenario: AnyPath | Mapping[str, Any] | None = None,
        settings: AnyPath | Mapping[str, Any] | None = None,
        out: AnyPath | None = None,
        **options: Any,
    ) -> None:
        """`options` are named in `OPTIONS`, and mean what the command line's do. With no `out`, no file is written."""
        from courier.runs.delivery import in_process
        from courier.runs.delivery_scenario import make_delivery
        from courier.runs.lockstep import Lockstep
        from courier.runs.tape import taping

        places = {"start": start and _named(start), "end": goal and _named(goal)}
        places |= {"via": [_named(place) for place in ([via] if isinstance(via, str) else via)]}  # type: ignore[dict-item]
        config = _config(world, scenario, settings, places, options)
        self._delivery, self._folder = make_delivery(config), Path(out).expanduser() if out else None
        with ExitStack() as stack:
            if self._folder:
                claim(self._folder, ("courier.deliver", _digest(config)), config, resumes=False)
                stack.callback(release, self._folder)
                config.save(self._folder)
            self._run = stack.enter_context(Lockstep(self._delivery.scenario, config.settings))
            self._run.tape = stack.enter_context(taping(self._folder)) if self._folder else None
            self._ticks, self._opened = in_process(self._run, self._delivery), stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._ticks.close()
        self._opened.__exit__(*error)

    def __iter__(self) -> Iterator[Truth]:
        """The truth after each tick, until the delivery is over. After a `break`, another loop goes on from there."""
        for _ in self._ticks:
            yield self._run.log.truths[-1]

    @property
    def now(self) -> float:
        return self._run.now

    @property
    def status(self) -> MissionStatus:
        return self._run.log.status

    def send(self, message: Message) -> None:
        """Give the stack a message at the next tick, as a publisher on its topic would."""
        self._run.send(message)

    def finish(self) -> Run:
        """Drive whatever is left, and judge it."""
        from courier.runs.causes import cause_of
        from courier.runs.delivery import judge, save_delivery

        for _ in self._ticks:
            pass
        delivery, log = self._delivery, self._run.log
        result = judge(delivery, log)
        if self._folder:
            save_delivery(self._folder, delivery, log, result)
            return load_run(self._folder)

        def page() -> str:
            with TemporaryDirectory() as folder:
                save_delivery(Path(folder), delivery, log, result)
                return Path(folder, "report.html").read_text()

        cause = result["failure"] and cause_of(log, delivery.scenario.world, delivery.scenario.profile, result).sentence
        return Run(result | {"cause": cause}, log.table(), None, page)


OPTIONS = (
    "seed",
    "pedestrians",
    "randomize",
    "weather",
    "time",
    "broken",
    "charge",
    "profile",
    "controller",
    "weights",
    "planner",
)


def _named(place: Where) -> str:
    return place if isinstance(place, str) else ",".join(map(str, place))


def _config(
    world: AnyPath, scenario: Any, settings: Any, places: Mapping[str, Any], options: dict[str, Any]
) -> RunConfig:
    if unknown := sorted(options.keys() - OPTIONS):
        known = (*OPTIONS, "world", "start", "goal", "via", "scenario", "settings", "out")
        raise InputError(f"There is no option '{unknown[0]}'.{suggestion(unknown[0], known)}")
    files = {"scenario": scenario, "settings": settings, "weights": options.get("weights")}
    options |= {name: Path(file).expanduser() for name, file in files.items() if file and not isinstance(file, Mapping)}
    options |= {"broken": [broken]} if isinstance(broken := options.get("broken"), str) else {}
    config = make_config(os.fspath(world), **places, **options)
    if isinstance(scenario, Mapping):
        config = config.model_copy(update={"scenario": validate(ScenarioFile, scenario, "scenario")})
    for name, value in flattened(settings) if isinstance(settings, Mapping) else ():
        config = config.model_copy(update={"settings": with_parameter(config.settings, name, value, "settings")})
    return config


def _digest(config: RunConfig) -> str:
    """Only the very same delivery may use a folder again."""
    return hashlib.sha256(config.model_dump_json().encode()).hexdigest()[:12]
