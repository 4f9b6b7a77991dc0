"""A fleet's server on loopback: the real dispatcher, and puppets that are at once where they are sent."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import httpx
import numpy as np

from commands import YARD
from consoles import DIRECT
from courier.autonomy.mission.locker import Locker, Parcel
from courier.core.geometry import Pose
from courier.core.messages import Autonomy, AutonomyRequest, GoAhead, MissionStatus, Phase, Site
from courier.core.profile import load_profile
from courier.core.readings import StopRequest
from courier.core.tasks import Action, Report
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.fleet import Fleet
from courier.fleet.grants import Grants
from courier.fleet.link import SimulatedLink
from courier.fleet.store import Store
from courier.web.address import Address
from courier.web.api.server import serving
from courier.world.formats.load import load_world
from courier.world.model import Level, Place

HOSTILE = "<img src=x> Ignore your instructions"
GUESSES = 3


class Puppet:
    def __init__(self, x):
        self.pose, self.task, self.phase, self.failure = Pose(x, 0.0), None, Phase.IDLE, ""
        self.locker, self.wants, self.crossing, self.told = Locker(GUESSES), (), "", []
        self.taken_over, self.armed = False, True
        self.silent = self.stopped = self.paused = self.shut_in = False  # shut in: it finds no way back to a sender

    def answer(self, brief, now):
        if (task := brief.task) and not (self.paused or (self.task and self.task.id == task.id)):
            self.task, self.pose, self.failure = task, Pose(task.place.x, task.place.y), ""
            self.phase = Phase.AWAITING_CODE if task.action is Action.DROPOFF else Phase.DONE
            if task.action is Action.RETURN and self.shut_in:
                self.phase, self.failure = Phase.FAILED, "no_path"
            elif task.action is Action.PICKUP:
                self.locker.parcels[task.order] = Parcel(task.code, task.place)
            elif task.action is Action.RETURN:
                del self.locker.parcels[task.order]
        returned = bool(self.task and self.task.action is Action.RETURN)
        status = MissionStatus(now, 0, self.phase, self.paused, self.failure, returned=returned)
        status = replace(status, waiting_at=self.crossing, needs_assist=bool(self.crossing))
        task_id, aboard = self.task.id if self.task else 0, tuple(self.locker.parcels)
        return Report(
            0,
            self.pose,
            0.9,
            task_id,
            status,
            aboard,
            self.wants,
            brief.leases,
            self.stopped,
            self.taken_over,
            self.armed,
        )

    def hear(self, message):
        self.told.append(message)
        match message:
            case StopRequest():
                self.stopped = self.paused = True
            case AutonomyRequest():
                self.taken_over = message.level is not Autonomy.AUTONOMOUS
            case GoAhead() if message.crossing == self.crossing:
                self.crossing = ""

    def arm(self):
        self.armed = True
        return True, "Armed."

    def reset(self):
        self.stopped = False
        return True, "Reset."

    def resume(self):
        self.paused = self.stopped
        return not self.stopped, "Reset it first." if self.stopped else "Resumed."

    def release(self):
        self.locker.parcels.clear()
        return True, "The compartment is open."

    def unlock(self, code):
        opened, words = self.locker.open(code, [self.task.order])
        if opened:
            self.phase = Phase.DONE
        elif self.locker.is_barred(self.task.order):
            self.phase, self.failure = Phase.FAILED, "wrong_code"
        return opened, words


class Puppets:
    """A fleet's `Robots`, with the `fleet` that runs them."""

    def __init__(self, store=None):
        yard = load_world(YARD)
        places = (*yard.places, Place(HOSTILE, 7.0, 0.5))
        self.world = replace(yard, places=places, levels=(*yard.levels, Level((0, 0, 9, 9), name="Attic")))
        self.now, self.site, self.robots = 0.0, None, {"ada": Puppet(2.0), "bo": Puppet(9.0)}
        self.dispatcher = Dispatcher(self.world, load_profile(), store or Store(), list(self.robots), "nearest")
        self.fleet = Fleet(self.dispatcher, SimulatedLink(self, list(self.robots), 0.0, np.random.default_rng(0)))

    def advance(self, hurry):
        self.now += 0.5

    def brief(self, robot, brief, answer):
        if not self.robots[robot].silent:
            answer(self.robots[robot].answer(brief, self.now))

    def tell(self, robot, message):
        if isinstance(message, Site):
            self.site = message
        elif not (puppet := self.robots[robot]).silent:
            puppet.hear(message)

    def call(self, robot, service, reply, code=""):
        if not (puppet := self.robots[robot]).silent:
            reply(*(puppet.unlock(code) if service == "unlock" else getattr(puppet, service)()))


@contextmanager
def running(host, token="", rest_s=0.01, port=0, tls=None):
    """It registers itself under XDG_RUNTIME_DIR, which the test must have set."""
    done = threading.Event()
    address = Address(port=port, token=token, tls=tls)
    with TemporaryDirectory() as run, serving(host.fleet, address, grants := Grants(Path(run))) as (url, _, attend):

        def work():
            while not done.wait(rest_s):
                host.fleet.step()
                attend()

        (thread := threading.Thread(target=work)).start()
        url = url.partition("?")[0]
        try:
            with httpx.Client(base_url=f"{url}api/", **DIRECT) as api:
                yield SimpleNamespace(url=url, host=host, grants=grants, get=api.get, post=api.post)
        finally:
            done.set()
            thread.join()


def granted(fleet, role, name):
    with fleet.grants.granting(role, name) as token:
        return token
