"""Errors that a user can put right."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause; the command line prints it alone and exits with 2."""


class RunError(RuntimeError):
    """Good input, but the run could not go on. The command line prints the message and exits with 1."""


class NodeDied(RunError):
    """A process of the graph has ended by itself."""


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice most like `wrong`, or nothing if there are no choices."""
    by_key = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(wrong.casefold(), by_key, n=1, cutoff=0.0)
    return f" Did you mean '{by_key[nearest[0]]}'?" if nearest else ""
