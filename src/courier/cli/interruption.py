"""Ctrl-C, for commands that must end in good order."""

import signal
import threading
from collections.abc import Callable


def until_interrupted() -> Callable[[], bool]:
    """Raised inside the middleware, KeyboardInterrupt would come out as some other error."""
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: interrupted.set())
    return interrupted.is_set
