"""`courier stop` against the gate's end of the stop line, with no graph and no run folder."""

import resource
import time

import pytest

from commands import finish, start
from courier.core import registry, stopline

HEAVY = {"numpy", "pydantic", "rclpy", "numba", "scipy", "shapely", "yaml", "rich", "asyncio", "typer"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv(registry.VARIABLE, str(tmp_path))
    return tmp_path


def stop_answered_by(line, home):
    process = start("stop", home=home)
    while process.poll() is None and not (callers := line.callers()):
        time.sleep(0.01)
    for caller in callers:
        stopline.confirm(caller, stopline.LATCHED)
    return finish(process)


def test_it_needs_no_heavy_import_and_no_file_of_the_run(home, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    (config := home / "settings.yaml").write_text("[overwritten")
    line = stopline.StopLine(7, "")
    with registry.hold(registry.GRAPHS, registry.name(7, ""), str(config)):
        done = stop_answered_by(line, home)
    line.close()
    assert (done.returncode, "latched" in done.stdout) == (0, True)
    imported = {each.rpartition("|")[2].strip() for each in done.stderr.splitlines()}
    assert "courier.cli.stop" in imported
    assert not imported & HEAVY


def test_it_reaches_the_new_gate_while_a_frozen_one_lingers(home):
    frozen, new = stopline.StopLine(7, "tb"), stopline.StopLine(7, "tb")
    assert stop_answered_by(new, home).returncode == 0
    frozen.close()
    assert stop_answered_by(new, home).returncode == 0
    new.close()


def test_it_reaches_the_gate_on_a_fraction_of_a_second_of_work(home):
    """Processor time, which other tests do not disturb. With half a core it must still take under a second."""
    line, before = stopline.StopLine(7, ""), resource.getrusage(resource.RUSAGE_CHILDREN)
    assert stop_answered_by(line, home).returncode == 0
    line.close()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime < 0.5
