"""The one rule for the codes that open a compartment."""

import secrets

from courier.core.errors import InputError

SHORTEST, LONGEST = 4, 64


def new_code() -> str:
    """Six digits. The first is not a zero, which a spreadsheet would drop."""
    return str(100_000 + secrets.randbelow(900_000))


def check_code(code: str) -> None:
    if not (SHORTEST <= len(code) <= LONGEST and code.isprintable() and code == code.strip()):
        raise InputError(f"A code has {SHORTEST} to {LONGEST} printable characters, and no spaces around it.")
