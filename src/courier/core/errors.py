"""Errors that a user can put right."""

import difflib
from collections.abc import Iterable

LIKENESS, MAX_LISTED = 0.55, 20
ONLY_A_SHADOW = "Only the shadow has stopped: it cannot stop the robot. Use the robot's own stop button."


def unconfirmed_stop(where: str = "") -> str:
    return f"The safety gate{where} did not confirm the stop. Use the robot's own stop button."


class InputError(ValueError):
    """Bad input. The message names the cause; the command line prints it alone and exits with 2."""


class RunError(RuntimeError):
    """Good input, but the run could not go on. The command line prints the message and exits with 1."""


class NodeDied(RunError):
    """A process of the graph has ended by itself."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice most like `wrong`. If none is like it, it lists them, unless they are many."""
    by_key = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(wrong.casefold(), by_key, n=1, cutoff=LIKENESS)
    if nearest := nearest or [key for key in by_key if len(wrong) > 2 and wrong.casefold() in key]:
        return f" Did you mean '{by_key[nearest[0]]}'?"
    return f" The choices are {', '.join(by_key.values())}." if 0 < len(by_key) <= MAX_LISTED else ""
