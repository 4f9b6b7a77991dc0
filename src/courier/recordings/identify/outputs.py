"""An identification as a profile and as ranges for the simulator."""

import math
from pathlib import Path
from typing import Any

from courier.core.files import validate, write_json, write_yaml
from courier.core.profile import Profile
from courier.core.ranges import Ranges
from courier.recordings.drive import Measured
from courier.recordings.identify.fitting import RAMPS, SIGMAS
from courier.recordings.identify.identification import QUANTITIES, Identification
from courier.world.picture import save_picture

# One drive sees one floor, one load and one charge. So a range reaches at least this share to each side.
SPREAD, SPREADS = 0.2, {"wheel_scale": 0.01, "turn_scale": 0.03}
BRAKING_SHARE = 0.9  # of the measured braking, that the gate may count on
LONGEST_DELAY_S = 1.0  # that a profile can hold


def save(found: Identification, profile: Profile, ranges: Ranges, source: dict[str, Any], folder: Path) -> None:
    """`profile` and `ranges` are the given ones, and `source` says what was read."""
    given = {"profile": profile.model_dump(mode="json"), "ranges": ranges.model_dump(mode="json")}
    write_yaml(folder / "settings.yaml", source | given)
    write_yaml(folder / "profile.yaml", fitted_profile(found, profile).model_dump(mode="json", exclude_none=True))
    write_yaml(folder / "randomization.yaml", centred_ranges(found, ranges).model_dump(mode="json"))
    write_json(folder / "result.json", summary(found))
    if found.prediction:
        save_picture(found.prediction.draw(), folder / "prediction.png")
    else:
        (folder / "prediction.png").unlink(missing_ok=True)  # of another bag


def centred_ranges(found: Identification, given: Ranges) -> Ranges:
    ranges = {name: _about(name, seen) for name, seen in found.revealed.items() if name not in RAMPS}
    return validate(Ranges, given.model_dump() | ranges, "the identified ranges")


def fitted_profile(found: Identification, given: Profile) -> Profile:
    """The envelope only ever tightens. One drive on one floor is no worst case, and wheels that skid hide the skid."""
    limits = {name: round(seen.value, 3) for name, seen in found.revealed.items() if name in RAMPS}
    on_the_ground = min(1.0, found.revealed.get("wheel_scale", Measured(1.0)).value)
    braking_mps2 = BRAKING_SHARE * on_the_ground * limits.get("deceleration_mps2", math.inf)
    braking_mps2 = min(given.envelope.braking_mps2, round(braking_mps2, 3))
    max_delay_s = max(given.envelope.max_delay_s, min(worst_delay_s(found), LONGEST_DELAY_S))
    return given.changed(limits=limits, envelope={"braking_mps2": braking_mps2, "max_delay_s": max_delay_s})


def worst_delay_s(found: Identification) -> float:
    """The delay and the lag together lengthen a stop, even where the drive could not tell them apart."""
    if not found.response:
        return 0.0
    times = {"command_delay_s": found.response.delay_s, "motor_lag_s": found.response.lag_s}
    return round(sum(_about(name, found.revealed.get(name, Measured(at, 0.0)))[1] for name, at in times.items()), 4)


def summary(found: Identification) -> dict[str, Any]:
    revealed = {name: found.revealed[name] for name in QUANTITIES if name in found.revealed}
    model = found.response._asdict() if found.response else {}
    prediction = found.prediction
    return {
        "values": {name: round(seen.value, 5) for name, seen in revealed.items()},
        "sigmas": {name: round(seen.sigma, 5) for name, seen in revealed.items()},
        "not_revealed": [name for name in QUANTITIES if name not in revealed],
        "model": {name: None if value == math.inf else _plain(value) for name, value in model.items()},
        "withheld_errors": {model: prediction.errors(model) for model in prediction.twists} if prediction else {},
        "remarks": found.remarks,
    }


def _plain(value: float | bool) -> float | bool:
    return value if isinstance(value, bool) else round(float(value), 4)


def _about(name: str, seen: Measured) -> tuple[float, float]:
    half = min(seen.value, max(SIGMAS * seen.sigma, SPREADS.get(name, SPREAD) * seen.value))
    return round(seen.value - half, 5), round(seen.value + half, 5)
