import pytest
import shapely

from courier.bench.speed.loading import tiled
from courier.world.formats.load import load_world


def test_copies_of_a_world_have_so_many_times_its_ground_and_its_solids():
    campus = load_world("campus")
    one, six = campus.levels[0], tiled(campus, 6).levels[0]
    assert shapely.box(*six.bounds).area == pytest.approx(6 * shapely.box(*one.bounds).area)
    assert shapely.union_all(six.solids.shapes).area == pytest.approx(6 * shapely.union_all(one.solids.shapes).area)
