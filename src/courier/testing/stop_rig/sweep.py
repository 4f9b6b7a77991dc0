"""Scenario files, and the seeded trials that they stand for."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from courier.autonomy.safety.gate import LEAST_FRICTION
from courier.core.errors import InputError, suggestion
from courier.core.files import Frozen, Stored, is_file, read_yaml, share, validate
from courier.core.messages import Autonomy
from courier.runs.run_config import RunConfig
from courier.sim.randomization import stream
from courier.testing.stop_rig.trial import Trial
from courier.testing.stop_rig.triggers import Trigger, triggers

T = TypeVar("T")
Choices = Annotated[list[T], Field(min_length=1), BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


class Ground(Frozen):
    friction: float = Field(ge=LEAST_FRICTION, le=2)
    declared: bool = False
    weight: PositiveFloat = 1.0


class Scenario(Frozen):
    """`config/stop_scenarios.yaml` says what each field means."""

    triggers: Choices[str]
    weight: PositiveFloat = 1.0
    modes: Choices[Autonomy] = Field([Autonomy.MANUAL, *Autonomy])
    speeds: Choices[Annotated[float, Field(ge=0.1, le=1)]] = Field([0.35, 0.7, 1.0, 1.0])
    turns: Choices[Annotated[float, Field(ge=-1, le=1)]] = Field([0.0, 0.0, -0.4, 0.4, -1.0, 1.0])
    grounds: Choices[str] | None = None
    payloads: Choices[Annotated[float, Field(ge=0, le=1)]] = Field([0.0, 0.5, 1.0, 1.0])
    delays: Choices[Annotated[float, Field(ge=0, le=1)]] = Field([0.2, 0.5, 1.0, 1.0])


class Sweep(Stored):
    grounds: dict[str, Ground] = Field(min_length=1)
    scenarios: dict[str, Scenario] = Field(min_length=1)


def load_sweep(path: Path | None, config: RunConfig) -> Sweep:
    """A scenario file, or the shipped one. The shipped grounds are always there to be named."""
    shipped = share() / "config" / "stop_scenarios.yaml"
    if path and not is_file(path):
        raise InputError(f"There is no scenario file '{path}'.")
    source = path or shipped
    content, grounds = read_yaml(source), read_yaml(shipped)["grounds"]
    own = content.get("grounds", {})
    sweep = validate(Sweep, content | {"grounds": grounds | own if isinstance(own, dict) else own}, source)
    known = {"trigger": list(triggers(config)), "ground": list(sweep.grounds)}
    for name, scenario in sweep.scenarios.items():
        for kind, given in (("trigger", scenario.triggers), ("ground", scenario.grounds or ())):
            if wrong := next((word for word in given if word not in known[kind]), None):
                raise InputError(f"{source}: '{name}' has an unknown {kind} '{wrong}'.{suggestion(wrong, known[kind])}")
        for word in scenario.triggers:
            if not set(modes := triggers(config)[word].modes) & set(scenario.modes):
                needed = " or ".join(f"'{mode}'" for mode in modes)
                raise InputError(f"{source}: in '{name}', the trigger '{word}' needs the mode {needed}.")
    return sweep


def plan_trials(sweep: Sweep, config: RunConfig, count: int | None, on_graph: bool) -> list[Trial]:
    """Every trigger of every scenario once, and then draws by weight. A trial does not depend on how many follow."""
    table = triggers(config)
    usable = [
        (name, word)
        for name, scenario in sweep.scenarios.items()
        for word in scenario.triggers
        if table[word].needs_graph in (None, on_graph) and table[word].fits
    ]
    if not usable:
        raise InputError(f"None of these triggers can run {'on the graph' if on_graph else 'in one process'}.")
    weights = [sweep.scenarios[name].weight for name, _ in usable]
    trials = []
    for number in range(count or len(usable)):
        drawn = _by_weight(stream(config.seed, f"trigger {number}"), weights)
        name, word = usable[number if number < len(usable) else drawn]
        trials.append(_draw(sweep, name, word, table[word], config, number))
    return trials


def _by_weight(rng: np.random.Generator, weights: list[float]) -> int:
    return int(rng.choice(len(weights), p=np.divide(weights, sum(weights))))


def _draw(sweep: Sweep, name: str, word: str, trigger: Trigger, config: RunConfig, number: int) -> Trial:
    scenario, rng = sweep.scenarios[name], stream(config.seed, f"trial {number}")

    def one_of(choices: list[Any]) -> Any:
        return choices[rng.integers(len(choices))]

    grounds = scenario.grounds or list(sweep.grounds)
    ground = grounds[_by_weight(rng, [sweep.grounds[ground].weight for ground in grounds])]
    return Trial(
        number=number,
        seed=int(rng.integers(1 << 31)),
        scenario=name,
        trigger=word,
        mode=one_of([mode for mode in scenario.modes if mode in trigger.modes]),
        speed_share=one_of(scenario.speeds),
        turn_share=one_of(scenario.turns) * (trigger.hazard is None),
        ground=ground,
        friction=sweep.grounds[ground].friction,
        declared=sweep.grounds[ground].declared,
        payload_share=one_of(scenario.payloads),
        delay_s=round(one_of(scenario.delays) * config.profile.envelope.max_delay_s, 4),
        phase=rng.random(),
    )
