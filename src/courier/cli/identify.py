"""`courier identify`."""

import shlex
from typing import TYPE_CHECKING

from courier.cli import bags as b
from courier.cli.options import SENSORS, Options, takes
from courier.core.errors import InputError
from courier.core.profile import Profile
from courier.core.ranges import Ranges, load_ranges

if TYPE_CHECKING:
    from courier.recordings.identify.identification import Identification


@takes("profile randomize out", SENSORS)
def identify(given: Options, path: b.BagPath, cmd_vel: b.CommandTopic = None, skip: b.Skip = 0.0) -> None:
    """Measure a base from a short recorded drive, and write a profile and randomization ranges centred on it."""
    from courier.recordings.bag import Bag
    from courier.recordings.identify import identification, outputs

    choices, ranges = b.choices(given), load_ranges(given.randomize)
    with Bag(path, choices) as bag:
        drive, topics = bag.drive(skip, cmd_vel)
    print(f"Read {', '.join(topic.name for topic in topics.values())}.", flush=True)
    if len(drive.stamps) < 2:
        raise InputError(f"The bag {bag.path} has too little odometry: it needs stamps that advance, and finite poses.")
    folder = given.folder()
    found = identification.identify(drive, bag.profile, ranges)
    source = {"bag": str(bag.path.resolve()), "skip_s": skip, "topics": {key: t.name for key, t in topics.items()}}
    outputs.save(found, choices.profile, ranges, source, folder)
    _tell_values(found, choices.profile, ranges)
    _tell_envelope(found, choices.profile)
    if found.prediction:
        print("\nRMS errors on the last third of the motion, of a model fitted without it:")
        for model in found.prediction.twists:
            told = (
                "speed {speed_mps:.3f} m/s, turn rate {turn_rate_rps:.3f} rad/s, position 2 s ahead {position_m:.3f} m"
            )
            print(f"  {model:11} {told.format(**found.prediction.errors(model))}")
        print(f"Picture: {folder / 'prediction.png'}")
    files = "--profile", str(folder / "profile.yaml"), "--randomize", str(folder / "randomization.yaml")
    print(f"\nTry it: courier deliver {shlex.join(files)}")


def _tell_values(found: "Identification", profile: Profile, ranges: Ranges) -> None:
    from courier.recordings.identify.identification import QUANTITIES, given_value

    for remark in found.remarks:
        print(remark)
    print(f"\n{'':18} {'given':>7}  identified")
    for name, (words, unit, hint) in QUANTITIES.items():
        told = f"not revealed, so it stays. To reveal it, {hint}"
        if seen := found.revealed.get(name):
            slip = f"(turning slip {1 - seen.value:.1%})" * (name == "turn_scale")
            told = f"{seen.value:.4f} ± {seen.sigma:.4f} {unit}{slip}"
        print(f"{words:18} {given_value(name, profile, ranges):7.4f}  {told}".rstrip())


def _tell_envelope(found: "Identification", given: Profile) -> None:
    from courier.recordings.identify.outputs import LONGEST_DELAY_S, fitted_profile, worst_delay_s

    before, after = given.envelope.model_dump(), fitted_profile(found, given).envelope.model_dump()
    changes = [f"envelope.{key} from {before[key]:g} to {after[key]:g}" for key in after if after[key] != before[key]]
    print(f"\nThe safety envelope {'is tightened: ' + ', '.join(changes) if changes else 'stays as it is'}.")
    if (delay_s := worst_delay_s(found)) > LONGEST_DELAY_S:
        print(
            f"The base may answer {delay_s:.1f} s late, which is more than the gate can allow for. Do not drive it so."
        )
