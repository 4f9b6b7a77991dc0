import pytest

from courier.autonomy.control.prediction import hidden_walkers
from courier.autonomy.perception.local_map import LocalMapper
from courier.core.geometry import Pose, norms
from courier.core.settings import load_settings
from courier.core.visibility import View
from scans import CENTRED, box_walls, scan_of


def hiding_places(walls=(), discs=()):
    view, mapper = View(scan_of(walls, discs, beams=1440), CENTRED), LocalMapper(load_settings().perception)
    return hidden_walkers(mapper.cells(view, Pose(), view.points), Pose(), 0.2)[:, :2]


def test_someone_may_be_just_behind_the_end_of_a_wall():
    assert norms(hiding_places(box_walls(-3, 0.7, 1.5, 4)) - (1.5, 0.7)).min() < 0.7


@pytest.mark.parametrize(
    ("walls", "discs"),
    [(box_walls(-9, -1.2, 9, 1.2), ()), ((), [(2, 0.6, 0.05)]), (box_walls(-4, 0.7, -0.8, 4), ())],
    ids=["a corridor", "a post", "a corner behind"],
)
def test_nobody_is_feared_where_nobody_could_step_out_ahead(walls, discs):
    assert not len(hiding_places(walls, discs))
