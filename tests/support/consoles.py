"""The console's server on loopback, with a stand-in for the graph that notes what it is asked."""

import asyncio
import json
import socket
import ssl
import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
from websockets.sync.client import connect

from commands import YARD
from courier.core.messages import ConsoleInput
from courier.runs.run_config import make_config
from courier.web.address import Address
from courier.web.console.robot import News
from courier.web.console.sessions import Sessions
from courier.web.server import Answer

PATIENCE_S = 120
# With no proxy, and no time spent on loading certificates.
DIRECT = {"trust_env": False, "timeout": PATIENCE_S, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


class Notebook:
    def __init__(self):
        self.news, self.watching = News(()), (False, False)
        self.sent, self.calls = [], []

    def watch(self, state, camera):
        self.watching = state, camera

    def poll(self):
        pass

    def send(self, message):
        self.sent.append(message)

    async def stop(self):
        self.calls.append("stop")
        return Answer(True)

    async def unlock(self, code):
        self.calls.append(code)
        return Answer(False, "Wrong code.")

    @property
    def twists(self):
        return [message.twist for message in self.sent if isinstance(message, ConsoleInput)]


class Page:
    def __init__(self, link):
        self.link = link
        self.state()

    def send(self, age_s=0.0, **message):
        made = {} if message["type"] == "stop" else {"time": time.monotonic() - age_s}
        self.link.send(json.dumps(made | message))

    def state(self):
        state = json.loads(self.link.recv(PATIENCE_S))
        self.send(type="seen", time=state["time"])
        return state

    def notice(self):
        deadline = time.monotonic() + PATIENCE_S
        while not (notices := self.state()["notices"]):
            assert time.monotonic() < deadline
        return " ".join(notice["text"] for notice in notices)

    def drive(self, forward, age_s=0.0):
        self.send(type="drive", forward=forward, turn=0, age_s=age_s)


@contextmanager
def running(folder, token="", world=YARD, mapping=False, robot=None, port=0):
    robot, done = robot or Notebook(), threading.Event()
    with Address(port=port).listen() as listener, ExitStack() as links:
        robot.port = listener.getsockname()[1]
        robot.host, robot.url = f"127.0.0.1:{robot.port}", f"http://127.0.0.1:{robot.port}/"
        robot.get = lambda path="/", **headers: httpx.get(f"http://{robot.host}{path}", headers=headers, **DIRECT)
        robot.post = lambda path, **headers: httpx.post(f"http://{robot.host}{path}", headers=headers, **DIRECT)
        robot.connect = lambda host=robot.host, **headers: links.enter_context(
            connect(
                f"ws://{host}/api/live",
                sock=socket.create_connection(listener.getsockname()),  # whatever name it is given
                additional_headers=headers,
                max_queue=None,
                open_timeout=PATIENCE_S,
                close_timeout=0.1,
            )
        )
        work = Sessions(robot, make_config(str(world), mapping=mapping), folder).serve(listener, token, done.is_set)
        (thread := threading.Thread(target=asyncio.run, args=(work,))).start()
        try:
            yield robot
        finally:
            links.close()
            done.set()
            thread.join()


def wait(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
