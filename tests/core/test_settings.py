import pytest

from courier.core.errors import InputError
from courier.core.files import share
from courier.core.profile import load_profile
from courier.core.settings import load_settings


def test_a_file_changes_only_what_it_names(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("format: '1'\ncontrol: {samples: 0500}")
    expected = load_settings().model_dump()
    expected["control"]["samples"] = 500
    assert load_settings(path).model_dump() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("control: {sampels: 500}", "unknown key 'control.sampels'. Did you mean 'samples'"),
        ("saftey: {max_tilt_deg: 5}", "unknown key 'saftey'. Did you mean 'safety'"),
        ("control: {samples: many}", "control.samples: .*integer.*'many'"),
        ("safety: {scan_timeout_s: .inf}", "scan_timeout_s: .*finite"),
        ("planning: {planner: a*}", "'astar' or 'rrt'"),
        ("control:", "'control' has no value"),
        ("format: 2", "format: input should be 1"),
    ],
)
def test_a_bad_setting_stops_start_up(tmp_path, text, message):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        load_settings(path)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("mass_kg", "mas_kg", "unknown key 'body.mas_kg'. Did you mean 'mass_kg'"),
        ("width_px", "widht_px", "unknown key 'camera.widht_px'. Did you mean 'width_px'"),
        ("beams: 360,", "beams: 360, type: 2d,", "unknown key 'lidar.type'. The choices are .*beams"),
        ("  mass_kg:", "  drive: skid\n  mass_kg:", "unknown key 'body.drive'. The choices are .*mass_kg"),
        ("range_max_m: 30", "range_max_m: 30000", "lidar.range_max_m: .* 1000 "),
        ("name: courier", "", "'name' is missing"),
        ("wheel_track_m: 0.48", "wheel_track_m: 480", "body.wheel_track_m: .* 2.5"),
        ("turn_rate_rps: 1.8", "turn_rate_rps: 100", "limits.turn_rate_rps: .* 10"),
        ("range_min_m: 0.1", "range_min_m: 100", "lidar: range_min_m must be less"),
    ],
)
def test_a_bad_profile_stops_start_up(tmp_path, right, wrong, message):
    (path := tmp_path / "mine.yaml").write_text(
        (share() / "config/robots/courier.yaml").read_text().replace(right, wrong)
    )
    with pytest.raises(InputError, match=message):
        load_profile(path)
