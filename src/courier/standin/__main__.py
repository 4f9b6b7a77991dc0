"""A stand-in's process: `python -m courier.standin NAME [--world W] [--domain N] [--namespace NS]`."""

import argparse
import csv
import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from contextlib import closing
from pathlib import Path

from courier.errors import InputError
from courier.geometry import Pose
from courier.ros.client import joined
from courier.ros.main import PR_SET_PDEATHSIG
from courier.standin.bases import find_base
from courier.standin.description import Description
from courier.standin.device import Device
from courier.standin.node import StandInNode
from courier.standin.process import PIPED, READY, TRUTH_COLUMNS, spare_domain
from courier.world.load import load_world
from courier.world.places import find_place

TRUTH_PERIOD_S = 0.05


def run(description: Description, options: argparse.Namespace) -> None:
    world = load_world(options.world)
    start = find_place(world, options.start) if options.start else next(iter(world.places), None)
    if not start:
        raise InputError(f"The world {world.name} has no places. Say where the base stands, with --from x,y.")
    domain = spare_domain() if options.domain is None else options.domain
    stopping, presses = threading.Event(), deque[int]()
    signal.signal(signal.SIGUSR1, lambda number, _: presses.append(number))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())

    with joined(domain) as context, options.truth.open("w", newline="", buffering=1) as file:
        node = StandInNode(description, options.namespace.strip("/"), context)
        with closing(Device(description, world, Pose.at(start.xy))) as device:
            device.run(TRUTH_PERIOD_S)  # first calls load kernels, which must not happen on the clock
            node.refuse_company()
            node.open()
            gc.freeze()
            (truth := csv.writer(file)).writerow(TRUTH_COLUMNS)
            device.set_clock(time.time())
            print(READY, domain, flush=True)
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
    parser = argparse.ArgumentParser(description="Run a stand-in base. SIGUSR1 presses or releases its stop button.")
    parser.add_argument("name")
    parser.add_argument("--world", default="room")
    parser.add_argument("--from", dest="start")
    parser.add_argument("--domain", type=int)
    parser.add_argument("--namespace", default="")
    parser.add_argument("--truth", type=Path, default=Path(os.devnull))
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    try:
        run(pickle.load(sys.stdin.buffer) if options.name == PIPED else find_base(options.name), options)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
