"""The answer to "may the robot go in?", for any kind of passage."""

from typing import NamedTuple


class Permission(NamedTuple):
    """Until it is granted or a `failure`, the robot waits. `reason` says what for, and `help` calls someone."""

    granted: bool = False
    reason: str = ""
    failure: str = ""
    help: bool = False
    assist: bool = False  # a go-ahead is all the help that it needs


GRANTED = Permission(True)
