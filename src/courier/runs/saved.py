"""Reading back the folder of a delivery or a job."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from courier.core.errors import InputError
from courier.core.files import is_file
from courier.core.geometry import Array


def read_result(folder: Path) -> dict[str, Any]:
    if not is_file(path := folder / "result.json"):
        inner = sorted(folder.glob("jobs/*/result.json"))
        hint = f" Name one of its jobs, such as {inner[-1].parent}." if inner else ""
        raise InputError(f"{folder} is not the folder of a delivery or a job: it holds no result.json.{hint}")
    try:
        result = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(result, dict) or "reason" not in result:
        raise InputError(f"{path} is not the result of a delivery or a job.")
    return {key: value for key, value in result.items() if key != "format"}


def read_columns(path: Path) -> dict[str, Array]:
    """Of a table that we wrote. None if there is no such file."""
    if not is_file(path):
        return {}
    header, *rows = path.read_text().splitlines() or [""]
    try:
        columns = np.array([row.split(",") for row in rows if row], float).reshape(-1, header.count(",") + 1).T
    except ValueError as error:
        raise InputError(f"{path} is not a table of numbers as it was written: {error}.") from None
    return dict(zip(header.split(","), columns, strict=True))
