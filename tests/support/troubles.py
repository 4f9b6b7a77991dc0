"""A suite whose episodes go wrong in the ways that their names say. Workers import it."""

import os
import signal
from dataclasses import dataclass
from pathlib import Path

from courier.bench.runner import Suite, outcome
from courier.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Troubles(Suite):
    names: tuple[str, ...]
    notes: Path  # where each attempt leaves its process's number
    title = "Troubles"

    def episodes(self):
        return self.names

    def attempts(self, episode):
        return (self.notes / episode).read_text().split()

    def run(self, episode, folder):
        with (self.notes / episode).open("a") as notes:
            print(os.getpid(), file=notes)
        if episode == "dies-always" or (episode == "dies-once" and len(self.attempts(episode)) == 1):
            os.kill(os.getpid(), signal.SIGKILL)
        if episode == "raises":
            raise ZeroDivisionError("a bug")
        if episode == "refuses":
            raise InputError("a bad world")
        (folder / "inner").mkdir(parents=True)
        (folder / "inner" / "name").write_text(episode)
        failure = episode.split("-")[0] if episode.startswith(("stuck", "late")) else ""
        return outcome(failure, 1.0, f"it was {failure}")

    def replay(self, episode):
        return f"again {episode}"
