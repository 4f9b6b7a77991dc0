import pytest

from courier.core.errors import InputError
from courier.testing.stop_rig.runner import rig_config
from courier.testing.stop_rig.sweep import load_sweep, plan_trials
from courier.testing.stop_rig.triggers import triggers

CONFIG = rig_config()


def planned(count=None, on_graph=True, config=CONFIG, path=None):
    return plan_trials(load_sweep(path, config), config, count, on_graph)


@pytest.mark.parametrize("on_graph", [True, False])
def test_the_default_run_covers_every_trigger_ground_and_mode(on_graph):
    trials = planned(on_graph=on_graph)
    usable = [name for name, trigger in triggers(CONFIG).items() if trigger.needs_graph in (None, on_graph)]
    assert sorted(trial.trigger for trial in trials) == sorted(usable)
    assert {trial.ground for trial in trials} >= {"dry", "wet", "declared ice", "undeclared ice"}
    assert {trial.mode for trial in trials} == {"manual", "assisted", "autonomous"}


def test_a_trial_depends_on_the_seed_and_not_on_the_length_of_the_run():
    assert planned(200)[:60] == planned(60) != planned(60, config=rig_config(seed=1))


def test_a_users_file_may_add_grounds_and_name_the_shipped_ones(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "grounds: {leaves: {friction: 0.25, declared: true}}\n"
        "scenarios: {autumn: {triggers: person, speeds: 1, grounds: [leaves, dry]}}"
    )
    assert {(t.trigger, t.speed_share, t.friction) for t in planned(30, path=path)} == {
        ("person", 1.0, 0.25),
        ("person", 1.0, 0.8),
    }


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("{triggers: bumpr}", "Did you mean 'bumper'"),
        ("{triggers: estop, grounds: wett}", "Did you mean 'wet'"),
        ("{triggers: estop, sped: 1}", "Did you mean 'speeds'"),
        ("{triggers: estop, speeds: 1.5}", "less than or equal to 1"),
        ("{triggers: []}", "at least 1"),
        ("{triggers: lost, modes: manual}", "needs the mode 'autonomous'"),
        ("{triggers: clock_jump}", "can run on the graph"),
    ],
)
def test_a_bad_scenario_is_named(tmp_path, scenario, message):
    (path := tmp_path / "mine.yaml").write_text(f"scenarios: {{mine: {scenario}}}")
    with pytest.raises(InputError, match=message):
        planned(path=path)
