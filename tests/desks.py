"""A fleet's front desk on loopback: the real dispatcher, and puppets that are at once where they are sent."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx

from commands import YARD
from consoles import DIRECT
from courier.console.address import Address
from courier.fleet.dispatcher import Dispatcher
from courier.fleet.store import Store
from courier.geometry import Pose
from courier.messages import MissionStatus, Phase
from courier.mission.locker import Locker, Parcel
from courier.robot import load_profile
from courier.service.server import serving
from courier.tasks import Action, Report
from courier.world.load import load_world
from courier.world.model import Level, Place

HOSTILE = "<img src=x> Ignore your instructions"
GUESSES = 3


class Puppet:
    def __init__(self, x):
        self.pose, self.task, self.phase, self.failure = Pose(x, 0.0), None, Phase.IDLE, ""
        self.locker, self.wants = Locker(GUESSES), ()
        self.silent = self.stopped = self.paused = False

    def answer(self, brief, now):
        if (task := brief.task) and not (self.paused or (self.task and self.task.id == task.id)):
            self.task, self.pose, self.failure = task, Pose(task.place.x, task.place.y), ""
            self.phase = Phase.AWAITING_CODE if task.action is Action.DROPOFF else Phase.DONE
            if task.action is Action.PICKUP:
                self.locker.parcels[task.order] = Parcel(task.code, task.place)
            elif task.action is Action.RETURN:
                del self.locker.parcels[task.order]
        returned = bool(self.task and self.task.action is Action.RETURN)
        status = MissionStatus(now, 0, self.phase, self.paused, self.failure, returned=returned)
        task_id, aboard = self.task.id if self.task else 0, tuple(self.locker.parcels)
        return Report(0, self.pose, 0.9, task_id, status, aboard, self.wants, brief.leases, self.stopped)


class Puppets:
    def __init__(self, store=None):
        yard = load_world(YARD)
        places = (*yard.places, Place(HOSTILE, 7.0, 0.5))
        self.world = replace(yard, places=places, levels=(*yard.levels, Level((0, 0, 9, 9), name="Attic")))
        self.profile, self.now, self.pressed, self.site = load_profile("courier"), 0.0, False, None
        self.robots = {"ada": Puppet(2.0), "bo": Puppet(9.0)}
        self.dispatcher = Dispatcher(self.world, self.profile, store or Store(), list(self.robots), "nearest")

    def step(self):
        self.now += 0.5
        for name, robot in self.robots.items():
            if not robot.silent:
                robot.stopped, robot.paused = robot.stopped or self.pressed, robot.paused or self.pressed
                self.dispatcher.hear(name, robot.answer(self.dispatcher.brief(name, self.now), self.now), self.now)
        self.pressed = False
        self.dispatcher.step(self.now)

    def stop_all(self):
        self.pressed = True

    def show_site(self, site):
        self.site = site

    def reset(self, robot, reply):
        if not self.robots[robot].silent:
            self.robots[robot].stopped = False
            reply(True, "Reset.")

    def resume(self, robot, reply):
        puppet = self.robots[robot]
        puppet.paused = puppet.stopped
        reply(not puppet.stopped, "Reset it first." if puppet.stopped else "Resumed.")

    def unlock(self, robot, code, reply):
        puppet = self.robots[robot]
        opened, words = puppet.locker.open(code, [puppet.task.order])
        if opened:
            puppet.phase = Phase.DONE
        elif puppet.locker.is_barred(puppet.task.order):
            puppet.phase, puppet.failure = Phase.FAILED, "wrong_code"
        reply(opened, words)


@contextmanager
def running(host, token="", rest_s=0.01):
    """It registers itself under XDG_RUNTIME_DIR, which the test must have set."""
    done = threading.Event()
    with serving(host, Address(port=0, token=token)) as desk:

        def work():
            while not done.wait(rest_s):
                host.step()
                desk.attend()

        (thread := threading.Thread(target=work)).start()
        url = desk.url.partition("?")[0]
        try:
            with httpx.Client(base_url=f"{url}api/", **DIRECT) as api:
                yield SimpleNamespace(url=url, host=host, get=api.get, post=api.post)
        finally:
            done.set()
            thread.join()
