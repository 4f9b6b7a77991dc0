import pytest

from courier.core.errors import InputError
from courier.core.ranges import TIME_NAMES, WEATHER_NAMES, load_ranges
from courier.sim.weather import TIMES, WEATHERS


def test_ranges_that_are_left_out_are_the_defaults(tmp_path):
    (tmp_path / "wet.yaml").write_text("friction: 0.4\n")
    ranges = load_ranges(tmp_path / "wet.yaml")
    assert (ranges.friction, ranges.command_delay_s, ranges.people) == ((0.4, 0.4), (0.05, 0.15), (20, 20))
    assert ranges.model_copy(update={"friction": (0.6, 1.0)}) == load_ranges()


def test_a_misspelt_range_is_not_left_at_its_default(tmp_path):
    (tmp_path / "wet.yaml").write_text("fricton: 0.4\n")
    with pytest.raises(InputError, match="Did you mean 'friction'"):
        load_ranges(tmp_path / "wet.yaml")


def test_the_simulator_has_every_weather_and_time_that_a_file_may_name():
    assert (tuple(WEATHERS), tuple(TIMES)) == (WEATHER_NAMES, TIME_NAMES)
