"""Which code this is."""

import subprocess
from functools import cache

from courier import __version__
from courier.core.files import is_file, share


@cache
def version() -> str:
    """With the commit: a checkout's present one, or else the one that the package was built from."""
    if (share() / ".git").exists():
        asked = "git describe --always --dirty --exclude '*'"
        commit = subprocess.run(asked, shell=True, cwd=share(), capture_output=True, text=True).stdout
    else:
        commit = path.read_text() if is_file(path := share() / "COMMIT") else ""
    return f"{__version__} ({commit.strip() or 'unknown commit'})"
