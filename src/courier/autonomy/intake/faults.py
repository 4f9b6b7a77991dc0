"""What a driver has got wrong, in the words that the running robot, the bag commands and the doctor all use."""

from typing import NamedTuple


class Fault(NamedTuple):
    text: str
    fix: str

    def __str__(self) -> str:
        return f"{self.text}. {self.fix}"


class Faults(dict[str, Fault]):
    """Those that hold now, by the doctor's name for each. For a second lidar, a space and its frame follow."""

    def __init__(self) -> None:
        self._since: dict[str, float] = {}

    def note(self, name: str, fault: Fault | None, stamp: float = 0.0, after_s: float = 0.0) -> None:
        """It counts once every reading has shown it for `after_s`, and until one does not."""
        if fault is None:
            self._since.pop(name, None)
            self.pop(name, None)
        elif abs(stamp - self._since.setdefault(name, stamp)) >= after_s:
            self[name] = fault
