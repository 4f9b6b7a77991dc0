"""A connection to PyBullet, and the collision groups that everything in it shares."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from courier.core.errors import InputError

PHYSICS_HZ = 240
SOLVER_ITERATIONS = 20  # a robot has only a handful of contacts
GRAVITY = 9.81
STOREY_M = 10.0  # from floor to floor, so that each clears all that stands on the one below

# Bullet lets two things meet if either's mask holds the other's group. Rays are of group 1.
RAYS, GROUND, FIXED, PEOPLE, VEHICLES, WHEELS, CHASSIS = (1 << bit for bit in range(7))


@contextmanager
def _muted_stderr() -> Iterator[None]:
    sys.stderr.flush()
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        saved = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


with _muted_stderr():  # it prints its build time when imported
    import pybullet


def _check_screen() -> None:
    """PyBullet ends the whole process if it cannot open its window, so try the screen first."""
    if not (name := os.environ.get("DISPLAY")):
        raise InputError("--gui needs a screen, and DISPLAY is not set.")
    try:
        x11 = ctypes.CDLL("libX11.so.6")
        ctypes.CDLL("libGL.so.1")
    except OSError as error:
        raise InputError(f"--gui needs the X11 and OpenGL libraries: {error}.") from None
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not (display := x11.XOpenDisplay(None)):
        raise InputError(f"--gui needs a screen, and DISPLAY '{name}' cannot be opened.")
    x11.XCloseDisplay(ctypes.c_void_p(display))


class Physics:
    """PyBullet's functions and constants, bound to one world of their own."""

    def __init__(self, gui: bool = False) -> None:
        if gui:
            _check_screen()
        self._client = pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT)
        self.setGravity(0, 0, -GRAVITY)
        self.setPhysicsEngineParameter(
            fixedTimeStep=1 / PHYSICS_HZ, numSolverIterations=SOLVER_ITERATIONS, deterministicOverlappingPairs=1
        )

    def add_static(self, shape: int, looks: int, group: int) -> int:
        """A body that no force moves. Either shape may be −1, for none."""
        body = self.createMultiBody(0, shape, looks, useMaximalCoordinates=True)
        self.setCollisionFilterGroupMask(body, -1, group, RAYS if group else 0)
        self.changeDynamics(body, -1, activationState=self.ACTIVATION_STATE_SLEEP)  # or it costs time in every step
        return body

    def __getattr__(self, name: str) -> Any:
        member = getattr(pybullet, name)
        bound = partial(member, physicsClientId=self._client) if callable(member) else member
        setattr(self, name, bound)  # bind once: some are called thousands of times a second
        return bound
