"""Runs in a fresh process, in which no kernel is loaded yet."""

import gc

from numba.core.dispatcher import Dispatcher

from courier.autonomy.schedule import SCHEDULE
from courier.autonomy.stages import build_stage
from courier.autonomy.warmup import EMPTY_WORLD, warm_up
from courier.core.profile import load_profile
from courier.core.settings import load_settings


def loaded_kernels():
    return {
        (k.__name__, str(types)) for k in gc.get_objects() if issubclass(type(k), Dispatcher) for types in k.signatures
    }


def kernels_loaded_late(name, ticks):
    settings = load_settings().changed(control={"controller": "hybrid"})
    stages = [build_stage(name, EMPTY_WORLD, load_profile(), settings) for _ in range(2)]
    warm_up(name, stages[0], load_profile())
    rehearsed = loaded_kernels()
    for now, messages in ticks:
        for message in messages:
            if isinstance(message, SCHEDULE[name].takes):
                stages[1].observe(message, now)
        stages[1].step(now)
    return loaded_kernels() - rehearsed
