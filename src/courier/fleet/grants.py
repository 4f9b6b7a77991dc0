"""Who has been let in: a token for each robot, sender and operator. Only its digest is kept, beside the orders."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from courier.core.errors import InputError, suggestion
from courier.core.files import is_file, write_text
from courier.fleet.protocol import NAME

ROLES = ("robot", "sender", "operator")
FOLDER = "access"


class Holder(NamedTuple):
    role: str
    name: str = ""


class Grants:
    """A file for each, read at every check, so that a running dispatcher heeds a change at once."""

    def __init__(self, run: Path) -> None:
        self._folder = run / FOLDER

    @contextmanager
    def granting(self, role: str, name: str) -> Iterator[str]:
        """A new token to hand out. Once the block has ended, it replaces any earlier one of that name."""
        if role not in ROLES:
            raise InputError(f"There is no role '{role}'. Give {', '.join(ROLES[:-1])} or {ROLES[-1]}.")
        if not re.fullmatch(NAME, name):
            raise InputError(f"A name has up to 32 letters, digits, dashes and underscores, so not '{name[:40]}'.")
        yield (token := f"{role}.{name}.{secrets.token_urlsafe(24)}")
        write_text(self._folder / role / name, _digest(token))

    def revoke(self, role: str, name: str) -> None:
        """The file stays, since a role that was never granted is open on loopback."""
        if Holder(role, name) not in (held := self.listed()):
            names = [holder.name for holder in held if holder.role == role]
            raise InputError(f"There is no {role} '{name[:40]}'.{suggestion(name[:40], names)}")
        write_text(self._folder / role / name, "")

    def holder(self, token: str) -> Holder | None:
        if not (parts := re.fullmatch(rf"({'|'.join(ROLES)})\.({NAME})\.[\w-]{{32}}", token, re.ASCII)):
            return None
        path = self._folder / parts[1] / parts[2]
        return (
            Holder(*parts.groups()) if is_file(path) and hmac.compare_digest(path.read_text(), _digest(token)) else None
        )

    def listed(self) -> dict[Holder, bool]:
        """Whether each still holds."""
        paths = (path for role in ROLES for path in sorted(self._folder.glob(f"{role}/[!.]*")))
        return {Holder(path.parent.name, path.name): bool(path.read_text()) for path in paths}

    def has_granted(self, *roles: str) -> bool:
        return any((self._folder / role).exists() for role in roles)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
