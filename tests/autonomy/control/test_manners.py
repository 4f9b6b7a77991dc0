import numpy as np
import pytest

from courier.autonomy.control.manners import Company
from courier.core.settings import load_settings

SETTINGS = load_settings().control


def manners_after(*spells):
    """Each spell is a number of seconds, and the distances of the people during it."""
    company, now = Company(SETTINGS, top_speed_mps=1.5), 0.0
    for seconds, distances in spells:
        for _ in range(round(seconds / 0.05)):
            now += 0.05
            manners = company.manners(np.array(distances), now)
    return manners


def test_it_slows_near_someone_and_for_a_while_after():
    assert manners_after((1, [5.0])).speed_mps == 1.5
    assert manners_after((1, [3.0]), (1, [])).speed_mps == SETTINGS.speed_among_people_mps
    assert manners_after((1, [3.0]), (3, [])).speed_mps == 1.5


def test_in_a_crowd_it_keeps_up_and_passes_closer():
    assert manners_after((3, [3.0] * 15)) == pytest.approx((0, 1.5, 0, 0))
    assert manners_after((3, [3.0] * 15), (1, [3.0])).wariness == 0
    assert manners_after((3, [3.0] * 15), (10, [3.0])).wariness == 1


def test_a_crowd_in_one_scan_changes_nothing():
    assert manners_after((3, [3.0]), (0.1, [3.0] * 15)).berth_m == SETTINGS.berth_m
