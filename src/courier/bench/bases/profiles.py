"""The `robots` suite: each profile's first drive, on wall time against a stand-in base."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier.bench.bases.first_drive import Pairing, first_drive
from courier.bench.runner import Row, Suite
from courier.core.errors import InputError
from courier.core.files import write_yaml
from courier.core.profile import load_profile
from courier.testing.standin.bases import BASES, JACKAL, TURTLEBOT3, find_base

OLDER = "turtlebot3-twist"  # a profile that is set up for a plain Twist, and a namespace before its frames
OLDER_ROS = {"command_type": "Twist", "namespace": "tb3_0"}


@dataclass(frozen=True, kw_only=True)
class ProfileSuite(Suite):
    """An episode is named by its base. With no `profile` it tries each shipped one, and `OLDER`."""

    profile: str | None
    base: str | None
    twist: bool
    namespace: str | None
    title, resumes, alone = "Profiles against stand-in bases", False, True

    def check(self) -> None:
        if (self.base or self.twist or self.namespace) and not self.profile:
            raise InputError("--base, --twist and --namespace go with --profile.")
        self.episodes()

    def settings(self) -> dict[str, Any]:
        return {"profile": self.profile, "base": self.base, "twist": self.twist, "namespace": self.namespace, "seed": 0}

    def episodes(self) -> list[str]:
        return [self._chosen(self.profile).base.name] if self.profile else [*BASES, OLDER]

    def _chosen(self, profile: str) -> Pairing:
        robot = load_profile(profile)
        robot = robot if self.namespace is None else robot.changed(ros={"namespace": self.namespace})
        base = find_base(self.base or robot.name)
        return Pairing(profile, base.taking_twist() if self.twist else base, robot.ros.namespace)

    def run(self, episode: str, folder: Path) -> Row:
        if self.profile:
            return first_drive(self._chosen(self.profile), folder)
        if episode != OLDER:
            return first_drive(Pairing(episode, BASES[episode], "j100_0001" * (BASES[episode] is JACKAL)), folder)
        older = load_profile(TURTLEBOT3.name).changed(ros=OLDER_ROS)
        write_yaml(path := folder / f"{OLDER}.yaml", older.model_dump(mode="json"))
        return first_drive(Pairing(str(path), TURTLEBOT3.taking_twist(), older.ros.namespace), folder)

    def replay(self, episode: str) -> str:
        if self.profile or episode == OLDER:
            return self.command_line()
        return self.command_line(profile=episode, namespace="j100_0001" if BASES[episode] is JACKAL else None)
