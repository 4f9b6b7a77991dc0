"""A stand-in's process. Its `Setup` comes pickled on stdin, and SIGUSR1 presses or releases its stop button."""

import csv
import gc
import pickle
import signal
import sys
import threading
import time
from collections import deque
from contextlib import closing

from courier.core.errors import InputError
from courier.core.geometry import Pose
from courier.ros.client import joined
from courier.ros.processes import serve_the_launcher
from courier.testing.standin.device import Device
from courier.testing.standin.node import StandInNode
from courier.testing.standin.process import READY, TRUTH_COLUMNS, Setup
from courier.world.formats.load import load_world
from courier.world.places import find_place

TRUTH_PERIOD_S = 0.05


def run(setup: Setup) -> None:
    world = load_world(setup.world)
    start = find_place(world, setup.start) if setup.start else next(iter(world.places), None)
    if not start:
        raise InputError(f"The world {world.name} has no places. Say where the base stands, with --from x,y.")
    stopping, presses = threading.Event(), deque[int]()
    signal.signal(signal.SIGUSR1, lambda number, _: presses.append(number))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    with joined(setup.domain) as context, setup.truth.open("w", newline="", buffering=1) as file:
        node = StandInNode(setup.description, setup.namespace.strip("/"), context)
        with closing(Device(setup.description, world, Pose.at(start.xy))) as device:
            device.run(TRUTH_PERIOD_S)  # first calls load kernels, which must not happen on the clock
            node.refuse_another_base()
            node.open()
            gc.freeze()
            (truth := csv.writer(file)).writerow(TRUTH_COLUMNS)
            device.set_clock(time.time())
            print(READY, flush=True)
            while not stopping.is_set():
                node.serve(device, time.time() + TRUTH_PERIOD_S)
                state = device.base.state()
                truth.writerow(
                    round(value, 4) for value in (device.now, *state.pose, *state.twist, device.contacts.count)
                )
                while presses:
                    presses.pop()
                    device.toggle_stop()


def main() -> int:
    serve_the_launcher("standin")
    try:
        run(pickle.load(sys.stdin.buffer))
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
