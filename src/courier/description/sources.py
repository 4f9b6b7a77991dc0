"""Reading a URDF as people have it: with xacro in it, and naming packages that are installed or lie in a workspace."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import xacro

from courier.core.errors import InputError

MAX_BYTES = 20_000_000
WORKSPACE_UP, WORKSPACE_DOWN, MOST_FOLDERS = 3, 4, 20_000  # from the file's own package, and back down
NOT_SOURCES = {"build", "install", "log", "node_modules"}

Packages = Mapping[str, Path]


def is_xml(path: Path) -> bool:
    """By its first character, since `xacro > robot.txt` gives any name."""
    with path.open("rb") as file:
        return file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


def packages_near(path: Path | None) -> Packages:
    """By name. The file's own workspace outranks what is installed, and a nearer package a further one."""
    found: dict[str, Path] = {}
    for prefix in filter(None, reversed(os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))):
        found |= {manifest.parent.name: manifest.parent for manifest in Path(prefix).glob("share/*/package.xml")}
    own = (
        next((folder for folder in path.resolve().parents if (folder / "package.xml").is_file()), None)
        if path
        else None
    )
    for root in reversed([own, *own.parents[:WORKSPACE_UP]] if own else []):
        found |= dict(_packages_under(root)) if root != root.parent else {}
    return found


def _packages_under(root: Path) -> Iterator[tuple[str, Path]]:
    for count, (folder, below, files) in enumerate(os.walk(root)):
        is_done = (
            "package.xml" in files
            or count > MOST_FOLDERS
            or len(Path(folder).relative_to(root).parts) >= WORKSPACE_DOWN
        )
        below[:] = [] if is_done else sorted(name for name in below if name[0] != "." and name not in NOT_SOURCES)
        if "package.xml" in files:
            try:
                name = ElementTree.parse(Path(folder, "package.xml")).findtext("name", "").strip()
            except (ElementTree.ParseError, OSError):
                continue
            if name and "/" not in name:
                yield name, Path(folder)


def expanded(path: Path, packages: Packages, arguments: Mapping[str, str]) -> str:
    """The URDF that `xacro` makes of a file."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB for a URDF.")
    xacro.verbosity = 0
    try:
        with _indexed(packages):
            return xacro.process_file(str(path), mappings=dict(arguments)).toxml()
    except ExpatError as error:
        raise InputError(f"{path} is not valid XML: {error}.") from None
    except (xacro.XacroException, RecursionError, OSError) as error:
        words = " ".join(re.sub(r"<class '.*?'>: \"?", "", str(error)).partition(", searching")[0].split())
        raise InputError(
            f"xacro cannot expand {path}: {words[:300]}. "
            "Give any argument as NAME:=VALUE, source the workspace, or use --live."
        ) from None


@contextmanager
def _indexed(packages: Packages) -> Iterator[None]:
    """xacro finds a package only in an ament index, so make one."""
    before = os.environ.get("AMENT_PREFIX_PATH")
    with tempfile.TemporaryDirectory() as prefix:
        (index := Path(prefix, "share", "ament_index", "resource_index", "packages")).mkdir(parents=True)
        for name in packages.keys() - {"ament_index"}:
            (index / name).touch()
            Path(prefix, "share", name).symlink_to(packages[name])
        os.environ["AMENT_PREFIX_PATH"] = prefix
        try:
            yield
        finally:
            os.environ.pop("AMENT_PREFIX_PATH")
            os.environ.update({} if before is None else {"AMENT_PREFIX_PATH": before})


def resource(uri: str, packages: Packages, folder: Path) -> Path | None:
    """The file that a URDF in `folder` means, if it is here."""
    scheme, _, rest = uri.rpartition("://")
    if scheme in ("package", "model"):
        name, _, inside = rest.partition("/")
        path = packages[name] / inside if name in packages else None
    else:  # `file://$(find name)` has left the path of an index that is gone
        name, _, inside = rest.partition("/share/")[2].partition("/")
        path = packages[name] / inside if name in packages else folder / rest
    return path if path and path.is_file() else None
