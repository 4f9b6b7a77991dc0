import pytest

from courier.autonomy.schedule import SCHEDULE
from courier.core.errors import InputError
from courier.core.parameters import overridden, parameters_of
from courier.core.settings import load_settings

SETTINGS = load_settings()


def test_the_nodes_between_them_show_every_setting_but_the_dispatchers():
    shown = {name for node in SCHEDULE for name in parameters_of(SETTINGS, node)}
    shown |= parameters_of(SETTINGS, "handover").keys()
    assert shown == parameters_of(SETTINGS).keys() >= {"control.samples", "teleop.joystick.dead_zone"}


@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    control.samples: 500\n    use_sim_time: false\n",
        "/r1/controller:\n  ros__parameters:\n    control: {samples: 500}\namcl:\n  ros__parameters: {alpha1: 2}\n",
        "/**:\n  controller:\n    ros__parameters: {control: {samples: 500}}\n",
    ],
)
def test_a_parameter_file_takes_effect_and_the_command_line_outranks_it(tmp_path, text):
    (path := tmp_path / "params.yaml").write_text(text)
    assert overridden(SETTINGS, ["/r1/controller"], [path]) == SETTINGS.changed(control={"samples": 500})
    assert overridden(SETTINGS, ["/r1/controller"], [path], ["control.samples:=700"]).control.samples == 700


@pytest.mark.parametrize(
    ("assignment", "complaint"),
    [
        ("control.sampels:=500", "Did you mean 'control.samples'"),
        ("control.samples:=5", "greater than or equal to 100"),
        ("control.samples=500", "NAME:=VALUE"),
    ],
)
def test_a_bad_parameter_is_refused(assignment, complaint):
    with pytest.raises(InputError, match=complaint):
        overridden(SETTINGS, ["/controller"], assignments=[assignment])


def test_a_file_that_would_change_nothing_is_refused(tmp_path):
    (path := tmp_path / "params.yaml").write_text("controller:\n  ros__parameters: {control.samples: 500}\n")
    with pytest.raises(InputError, match="/r1/controller"):
        overridden(SETTINGS, ["/r1/controller"], [path])
