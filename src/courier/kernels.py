"""How numba compiles our hot loops. Each is compiled once, and then read from a cache that all processes share."""

import itertools
import secrets

from numba import njit
from numba.core.bytecode import FunctionIdentity

# numba names machine code by a counter that starts at 1 in every process. Nodes that fill the cache side by side can
# give two functions one name, and whoever loads both crashes. So start each somewhere else.
FunctionIdentity._unique_ids = itertools.count(secrets.randbits(48))

kernel = njit(cache=True)
inlined = njit(cache=True, inline="always")
vector_kernel = njit(cache=True, fastmath=True, error_model="numpy")  # for loops over finite numbers that must be SIMD
