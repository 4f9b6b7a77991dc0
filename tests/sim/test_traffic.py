"""The timetable of the traffic, and the weather as it is typed and forecast."""

import itertools

import numpy as np
import pytest
import shapely

from courier.core.errors import InputError
from courier.core.ranges import load_ranges, parse_time, parse_weather
from courier.core.readings import Ground, Visibility
from courier.sim.randomization import draw_conditions
from courier.sim.traffic import BICYCLE, CAR, lanes
from courier.sim.weather import forecast
from courier.world.streets import SMALLEST_VEHICLE_M, Street


@pytest.mark.parametrize("width_m", [4.6, 7.0])
def test_cars_and_bicycles_keep_right_and_apart_at_the_rate_and_speed_asked_for(width_m):
    network = lanes(Street(shapely.LineString([(0, 0), (100, 0)]), width_m, 5.0), 6, np.random.default_rng(0))
    seen = set()
    for now in np.arange(0, 1800, 2.0):
        present = [row for lane in network for row in lane.at(now)]
        seen |= {vehicle for vehicle, _ in present}
        for vehicle, (_, y, yaw) in present:
            assert vehicle.model.width_m / 2 <= -y * np.cos(yaw) <= (width_m - vehicle.model.width_m) / 2
        for (a, at), (b, other) in itertools.combinations(present, 2):
            assert (np.abs(np.subtract(at, other)[:2]) > np.add(a.model[:2], b.model[:2]) / 2 - 1e-6).any()
    assert len(seen) == pytest.approx(6 * 30, rel=0.2)
    assert {vehicle.model.height_m for vehicle in seen} == {CAR.height_m, BICYCLE.height_m}
    assert min(vehicle.model[:2] for vehicle in seen) < SMALLEST_VEHICLE_M  # than the robot allows for
    assert max(vehicle.speed_mps for vehicle in seen) == pytest.approx(5.0)


def test_some_drivers_break_a_limit_and_a_few_by_more_than_the_robot_allows_for():
    street = Street(shapely.LineString([(0, 0), (300, 0)]), 7.0, 14.0, is_limit=True)
    network = lanes(street, 6, np.random.default_rng(0))
    speeds = np.array([*{v.speed_mps for now in range(0, 3600, 5) for lane in network for v, _ in lane.at(now)}])
    assert 0.1 < (speeds > 14).mean() < 0.25 and street.fastest_mps < speeds.max() < 1.3 * 14


def test_a_lane_foretells_when_the_next_vehicle_passes():
    (lane, _), passing, told = (
        lanes(Street(shapely.LineString([(0, 0), (99, 0)]), 4.6, 5.0), 6, np.random.default_rng(1)),
        [],
        [],
    )
    for now in np.arange(0, 300, 0.5):
        passing += [now] * any(abs(x - 50) < 1.5 for _, (x, _, _) in lane.at(now))
        told.append((now, lane.next_at(50, 1.5, now)))
    for now, arrives_at in told[:400]:
        assert arrives_at <= min(at for at in passing if at >= now) < arrives_at + 3 or arrives_at == now


@pytest.mark.parametrize("weather", ["rain", "fog", "snow"])
def test_the_weather_is_worse_than_a_clear_day_and_no_worse_than_a_true_forecast(weather):
    told = {type(message): message for message in forecast(weather, "day", 1.0, 0.0)}
    for seed in range(10):
        clear = draw_conditions(load_ranges(), seed)
        drawn = draw_conditions(load_ranges().model_copy(update={"weather": weather}), seed)
        assert told[Ground].friction <= drawn.friction <= clear.friction
        assert told[Visibility].range_m <= drawn.visibility_m <= 30
        assert drawn.lidar_dropout > clear.lidar_dropout


def test_weather_and_time_are_read_as_people_type_them():
    assert [parse_time(typed) for typed in (" Night", "6:30", "12", "18.15", "00:00")] == [
        *("night", "dawn", "day", "dusk", "night")
    ]
    with pytest.raises(InputError, match="such as 21:30"):
        parse_time("25:00")
    with pytest.raises(InputError, match="rain"):
        parse_weather("rainy")
