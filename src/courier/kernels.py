"""How numba compiles our hot loops. Each is compiled once, and then read from a cache that all processes share."""

import itertools
import os
import secrets

from numba import njit
from numba.core.bytecode import FunctionIdentity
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


_number_afresh()
os.register_at_fork(after_in_child=_number_afresh)

kernel = njit(cache=True)
inlined = njit(cache=True, inline="always")
vector_kernel = njit(cache=True, fastmath=True, error_model="numpy")  # for loops over finite numbers that must be SIMD
