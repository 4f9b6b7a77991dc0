"""Finding a user's own planner, controller or sensor by the name that the settings give."""

import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from courier.core.errors import InputError, suggestion

METHODS = {"planner": ("observe", "step"), "controller": ("observe", "step"), "sensor": ("read",)}


def anchored(name: str, folder: Path) -> str:
    """The same plug-in by a name that holds in any process. A file's path is from `folder`."""
    source, _, member = name.rpartition(":")
    return f"{(folder / Path(source).expanduser()).resolve()}:{member}" if source.endswith(".py") else name


def load_plugin(role: str, name: str) -> Any:
    """The class that `FILE.py:CLASS` or `MODULE:CLASS` names."""
    source, _, member = name.rpartition(":")
    if not source:
        raise InputError(f"plugins.{role} must read FILE.py:CLASS or MODULE:CLASS, not '{name}'.")
    try:
        module = _module(source)
    except Exception as error:  # a user's module may raise anything
        raise InputError(f"plugins.{role}: {source} cannot be loaded. {type(error).__name__}: {error}") from None
    classes = {key: value for key, value in vars(module).items() if isinstance(value, type)}
    if member not in classes:
        raise InputError(f"plugins.{role}: {source} has no class '{member}'.{suggestion(member, classes)}")
    if missing := [method for method in METHODS[role] if not hasattr(classes[member], method)]:
        raise InputError(f"plugins.{role}: {member} has no method '{missing[0]}', which a {role} needs.")
    return classes[member]


@cache
def _module(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    spec = importlib.util.spec_from_file_location(f"courier_plugin_{Path(source).stem}", source)
    assert spec and spec.loader  # it has both for any name that ends in .py
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
