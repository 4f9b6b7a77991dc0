import numpy as np
import pytest
import typer
from scipy import stats

from courier.bench import intervals
from courier.bench.runner import NO_CONTACTS, write_results
from courier.cli.bench.compare import compare
from courier.core.errors import InputError
from courier.core.files import write_yaml


def ones(*counts):
    """Runs of ones and of zeros in turn."""
    return np.repeat(np.resize((1.0, 0.0), len(counts)), counts)


def test_intervals_match_scipy():
    a, b = np.random.default_rng(0).normal((0, 1), (1, 3), (12, 2)).T
    assert intervals.rate(37, 40)[1:] == pytest.approx(stats.binomtest(37, 40).proportion_ci(method="wilson"))
    assert intervals.mean_change(a, b, True)[1:] == pytest.approx(stats.ttest_rel(b, a).confidence_interval())
    welch = stats.ttest_ind(b[:7], a, equal_var=False)
    assert intervals.mean_change(a, b[:7], False)[1:] == pytest.approx(welch.confidence_interval())


def test_changes_of_rate_match_newcombes_worked_examples():
    assert intervals.rate_change(ones(48, 32), ones(56, 14), False)[1:] == pytest.approx((0.0524, 0.3339), abs=1e-4)
    paired = intervals.rate_change(ones(36, 12, 2), ones(48, 2), True)
    assert paired[1:] == pytest.approx((0.0569, 0.3404), abs=1e-4)


@pytest.mark.parametrize("paired", [False, True])
def test_a_change_of_rate_is_covered_about_nineteen_times_in_twenty(paired):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(2000):
        luck = rng.random((2, 100))
        luck[1] = np.where(paired & (rng.random(100) < 0.6), *luck)
        _, low, high = intervals.rate_change(1.0 * (luck[0] < 0.9), 1.0 * (luck[1] < 0.8), paired)
        covered += low <= -0.1 <= high
    assert 0.935 < covered / 2000 < 0.975


def campaign(folder, count=100, failed=0, at_fault=0, seconds=60.0, first=0, samples=2000):
    rows = [
        {
            "episode": first + n,
            "success": int(n >= failed),
            "seconds": seconds + n % 7,
            "failure": "stuck" * (n < failed),
        }
        | dict.fromkeys(("contacts", "at_fault_contacts"), int(n < at_fault))
        for n in range(count)
    ]
    write_results(folder, "A campaign", rows, {})
    write_yaml(folder / "settings.yaml", {"control": {"samples": samples}})
    return folder


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({}, {}, "No regression"),
        ({"count": 20}, {"count": 20, "failed": 1}, "No regression"),
        ({"failed": 30}, {"failed": 3, "seconds": 40}, "No regression"),
        ({}, {"seconds": 61}, "No regression"),
        ({"failed": 3}, {"failed": 20}, "Regression: success."),
        ({"failed": 3}, {"failed": 20, "first": 500, "count": 90}, "Regression: success."),
        ({}, {"failed": 100}, "Regression: success."),
        ({}, {"at_fault": 9}, "Regression: with a contact, at fault."),
        ({}, {"seconds": 70}, "Regression: time of a success."),
    ],
)
def test_only_a_change_beyond_chance_is_a_regression(tmp_path, capsys, before, after, verdict):
    with pytest.raises(typer.Exit) as ended:
        compare(campaign(tmp_path / "a", **before), campaign(tmp_path / "b", samples=200, **after))
    told = capsys.readouterr().out
    assert verdict in told
    assert "control.samples: 2000 in A, 200 in B" in told
    assert ended.value.exit_code == int(verdict != "No regression")


def test_episodes_that_flipped_are_named_and_too_few_are_called_so(tmp_path, capsys):
    for side, failed in (("a", 0), ("b", 3)):
        seconds = (10, 20, 300, 10)  # so unlike that Student's interval of their mean reaches below zero
        rows = [{"episode": n, "success": int(n != failed), "seconds": seconds[n], **NO_CONTACTS} for n in range(4)]
        write_results(tmp_path / side, "A campaign", rows, {})
    with pytest.raises(typer.Exit):
        compare(tmp_path / "a", tmp_path / "b")
    told = capsys.readouterr().out
    assert "Broken in B: 1 episode (3).\nFixed in B: 1 episode (0).\nThere are too few episodes to tell" in told
    assert told.count("160 s (0 to ") == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no episodes.csv"),
        ("episode,success\n", "holds no episodes"),
        ("episode,success\n1,1\n", "no column 'seconds'"),
        ("episode,success,seconds,contacts,at_fault_contacts\n7,yes,1,0,0\n", "episode 7: success must be 0 or 1"),
    ],
)
def test_what_is_no_campaign_is_refused(tmp_path, text, cause):
    if text:
        (tmp_path / "episodes.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        compare(campaign(tmp_path / "a"), tmp_path)
