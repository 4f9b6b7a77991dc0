"""Whole deliveries through a door and a lift, in PyBullet."""

from pathlib import Path

import numpy as np
import pytest

from commands import YARD
from courier.autonomy.mission import transits
from courier.core.errors import InputError
from courier.runs.delivery import judge, run_in_process
from courier.runs.delivery_scenario import make_delivery
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import make_config

HALL = str(Path(YARD).with_name("hall.yaml"))


def deliver(start, end, **changes):
    config = make_config(HALL, 1, start, end, pedestrians=0).model_copy(update=changes)
    delivery = make_delivery(config)
    with Lockstep(delivery.scenario, config.settings.changed(control={"samples": 500})) as run:
        run_in_process(run, delivery)
    return judge(delivery, run.log), run


def test_a_parcel_goes_upstairs_by_the_door_and_the_lift():
    result, run = deliver("Porch", "Office")
    assert (result["reason"], result["contacts"]) == ("delivered", 0)
    table = run.log.table()
    (ride,) = np.flatnonzero(np.diff(table["level"]))
    assert 5.5 < table["x"][ride] < 6.7
    assert np.abs(table["v"][ride - 100 : ride + 20]).max() < 0.02  # it stands still for the whole ride


def test_a_broken_lift_ends_with_the_parcel_back_at_its_sender(monkeypatch):
    monkeypatch.setattr(transits.Lift, "patience_s", 4.0)
    result, run = deliver("Porch", "Office", broken=("lift",))
    assert (result["failure"], result["returned"], result["contacts"]) == ("lift_failed", True, 0)
    assert result["reason"] == "the lift is not working, so the parcel was returned"
    assert run.log.table()["x"].max() > 1  # it had gone in to call the lift


def test_an_unknown_door_cannot_be_broken():
    with pytest.raises(InputError, match="no door or lift 'Back door'"):
        deliver("Porch", "Office", broken=("Back door",))
