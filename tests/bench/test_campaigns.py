import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer
from distributed import Client

import troubles
from commands import courier
from courier.bench.runner import run_suite
from courier.cli.bench.campaign import run
from courier.cli.options import Options
from courier.core.errors import InputError
from courier.runs.run_config import make_config
from courier.runs.workers import Workers
from troubles import Troubles


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and three workers on loopback, one of them to lose. Nothing restarts it."""
    home = tmp_path_factory.mktemp("cluster")
    file, env = home / "scheduler.json", os.environ | {"PYTHONPATH": str(Path(troubles.__file__).parent)}
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]

    def dask(*arguments):
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *shared], cwd=home, env=env)

    processes = [dask("scheduler", "--port", "0"), *(dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(3))]
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.1)
        with Client(address := json.loads(file.read_text())["address"]) as client:
            client.wait_for_workers(3, timeout=120)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(params=["local", "dask"])
def workers(request):
    return Workers(2) if request.param == "local" else Workers(cluster=request.getfixturevalue("cluster"))


def troubled(notes, *names):
    return Troubles(make_config(), names=names, notes=notes)


def rows_of(folder):
    return list(csv.DictReader((folder / "episodes.csv").read_text().splitlines()))


def test_a_campaign_outlives_a_worker_and_a_bug_and_groups_its_failures(workers, tmp_path, capsys):
    suite, out = troubled(tmp_path, "fine", "late-1", "dies-once", "stuck-1", "raises", "stuck-2"), tmp_path / "out"
    with pytest.raises(typer.Exit) as ended:
        run(Options(jobs=workers.jobs, cluster=workers.cluster, out=out), Troubles, names=suite.names, notes=tmp_path)
    assert ended.value.exit_code == 1
    assert [row["episode"] for row in rows_of(out) if row["success"] == "1"] == ["fine", "dies-once"]
    assert len(set(suite.attempts("dies-once"))) == 2
    assert (out / "episodes" / "dies-once" / "inner" / "name").read_text() == "dies-once"
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["episodes"], summary["failures"]) == (6, {"stuck": 2, "late": 1, "crashed": 1})
    told = capsys.readouterr().out
    assert told.index("stuck: 2") < told.index("again stuck-2") < told.index("late: 1")
    assert "ZeroDivisionError: a bug" in (out / "report.html").read_text()

    before = {name: len(suite.attempts(name)) for name in suite.names}
    run_suite(suite, out, workers)
    assert [name for name in suite.names if len(suite.attempts(name)) > before[name]] == ["raises"]


def test_bad_input_ends_the_campaign(workers, tmp_path):
    with pytest.raises(InputError, match="a bad world"):
        run_suite(troubled(tmp_path, "refuses"), tmp_path / "out", workers)


def test_an_episode_that_ends_every_worker_is_given_up(tmp_path):
    suite = troubled(tmp_path, "dies-always")
    summary, _ = run_suite(suite, tmp_path / "out", Workers(1))
    assert (summary["failures"], len(suite.attempts("dies-always"))) == ({"crashed": 1}, 3)


def test_a_cluster_drives_the_same_deliveries_as_local_processes(cluster, tmp_path):
    for name, where in (("here", ("--jobs", 1)), ("there", ("--cluster", cluster))):
        options = "--world", "room", "--pedestrians", 1, "--episodes", 2, "--out", name
        ran = courier("bench", "deliveries", *options, *where, home=tmp_path)
        assert ran.returncode == 0, ran.stderr
    for file in ("summary.json", "episodes/0/trajectory.csv", "episodes/1/trajectory.csv", "episodes/1/people.csv"):
        assert (tmp_path / "here" / file).read_bytes() == (tmp_path / "there" / file).read_bytes()


def test_an_address_that_is_none_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="No Dask scheduler answers at"):
        Workers(cluster="tcp://127.0.0.1:port").all(print, {1: tmp_path})
