"""Timing the MPC on this computer."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from courier.autonomy.control.mppi import Mppi
from courier.autonomy.control.rollouts import Weights
from courier.autonomy.control.timing_problem import PEOPLE, crowded_scene
from courier.autonomy.schedule import SCHEDULE
from courier.core.settings import load_settings
from courier.recordings.doctor.evidence import Patient
from courier.recordings.doctor.findings import Finding, fault, ok, warning

SHARE = 0.5  # of the controller's time. The rest is for its other work, and for a computer that is busy
REPEATS = 30
FEWEST, MOST = 100, 50_000  # samples, as the settings allow


def check_computer(patient: Patient) -> Finding:
    control = patient.settings.control
    scene, fields = crowded_scene(patient.profile, patient.settings, control.steps, np.random.default_rng(0))
    step = partial(Mppi(control.samples, control.steps, Weights(), seed=0).step, *scene)
    return judge(control.samples, _processor_s(step), _processor_s(fields))


def judge(samples: int, step_s: float, fields_s: float) -> Finding:
    """The step takes time in proportion to the samples, and building the cost fields does not."""
    allowed_s = SCHEDULE["controller"].latency_s
    most = min(MOST, 100 * int(samples * (SHARE * allowed_s - fields_s) / step_s / 100))
    text = (
        f"On this computer, an MPC step with {samples} samples among {PEOPLE} people takes "
        f"{1000 * (step_s + fields_s):.1f} ms of the {1000 * allowed_s:.0f} ms that it has."
    )
    if most >= samples:
        suggested = max(samples, min(most, load_settings().control.samples))
        return ok("mpc", "samples", f"{text} Suggested: control.samples: {suggested}. Up to {most} would fit.")
    fix = f"Set control.samples: {most}"
    if most < FEWEST:
        fix = f"Set control.samples: {FEWEST}, and fewer control.steps, or use a faster one"
    return (fault if step_s + fields_s > allowed_s else warning)("mpc", "samples", text, fix)


def _processor_s(call: Callable[[], object]) -> float:
    call()  # which loads the kernels
    began = time.process_time()
    for _ in range(REPEATS):
        call()
    return (time.process_time() - began) / REPEATS
