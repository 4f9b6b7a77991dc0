"""What the suites on several recordings share."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier.bench.runner import Suite
from courier.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class RecordedSuite(Suite):
    """An episode is named by its folder, which holds `bag/` and the truth."""

    folders: Sequence[Path]
    resumes = False

    def check(self) -> None:
        names = self.episodes()
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two of the folders are called '{twice[0]}', and their results would share a name.")
        for folder in self.folders:
            self.truth(folder)

    def truth(self, folder: Path) -> object:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """Each episode's own file has its topics and mounts."""
        folders = [str(folder.resolve()) for folder in self.folders]
        return {"folders": folders} | self.config.model_dump(mode="json", include={"seed", "profile", "settings"})

    def episodes(self) -> list[str]:
        return [folder.resolve().name for folder in self.folders]

    def source(self, episode: str) -> Path:
        return self.folders[self.episodes().index(episode)]

    def replay(self, episode: str) -> str:
        return f"{self.command_line(folders=None)} {shlex.quote(str(self.source(episode)))}"
