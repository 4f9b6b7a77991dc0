"""How numba compiles our hot loops. Each is compiled once, and then read from a cache that all processes share."""

import itertools
import os
import secrets
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.bytecode import FunctionIdentity
from numba.core.caching import IndexDataCacheFile
from numba.core.registry import cpu_target


def _number_afresh() -> None:
    """numba names machine code by a counter that starts at 1 in every process, and that a fork copies.

    Nodes that fill the cache side by side can give two functions one name, and whoever loads both crashes. So start
    each somewhere else.
    """
    FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))


def load_numba() -> None:
    """What numba would otherwise load for the first kernel, for a process that is about to fork."""
    cpu_target.target_context.refresh()


class _CheckedFiles(IndexDataCacheFile):
    """numba runs whatever its cache holds, and after a power cut that may be empty or half zeros.

    So each file ends with a checksum, which unpickling ignores, and one that fails it is compiled again.
    """

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[BytesIO]:
        yield (buffer := BytesIO())
        with suppress(OSError), super()._open_for_write(filepath) as file:  # a full disk only costs time
            file.write(buffer.getvalue() + _checksum(buffer.getvalue()))

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4)


def _is_whole(path: str) -> bool:
    content = Path(path).read_bytes() if Path(path).is_file() else b""
    return content[-4:] == _checksum(content[:-4])


def _cached(**options: Any) -> Callable[[Any], Any]:
    def compiled(function: Any) -> Any:
        dispatcher: Any = njit(cache=True, **options)(function)
        if dispatcher is not function:  # as it is under NUMBA_DISABLE_JIT
            dispatcher._cache._cache_file.__class__ = _CheckedFiles
        return dispatcher

    return compiled


_number_afresh()
os.register_at_fork(after_in_child=_number_afresh)

kernel = _cached()
inlined = _cached(inline="always")
# For loops over finite numbers that must be SIMD. One that calls another holds its own copy: a shared one would round
# one way in the process that compiled it, and another when read from the cache, and a seed would not repeat.
vector_kernel = _cached(fastmath=True, error_model="numpy", forceinline=True)
