"""Running a suite of episodes on several workers. Each is saved as it ends, so an interrupted suite resumes."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from courier.errors import InputError
from courier.evaluation.intervals import rate
from courier.evaluation.log import EpisodeLog
from courier.evaluation.report import Failure, write_suite_report
from courier.evaluation.run_picture import save_run_picture
from courier.evaluation.run_report import write_run_report
from courier.evaluation.workers import Crash, Workers
from courier.files import read_yaml, write_csv, write_json, write_yaml
from courier.recipe import FILE_NAME
from courier.sim.scenario import Scenario

Row = dict[str, Any]  # has at least: episode, success (0 or 1), seconds, contacts, at_fault_contacts
FIRST_COLUMNS = ("episode", "success", "seconds", "contacts", "at_fault_contacts")
CRASHED = "crashed"


class Suite(Protocol):
    """It is pickled and sent to the workers."""

    @property
    def title(self) -> str: ...

    def settings(self) -> dict[str, Any]:
        """Everything that the results depend on, as plain values."""

    def episodes(self) -> Sequence[str]: ...

    def run(self, episode: str, folder: Path) -> Row:
        """Run one episode. Its own files go in `folder`; a failed one leaves `run.png` and a `reason` in its row."""

    def summarize(self, rows: Sequence[Row]) -> dict[str, Any]: ...

    def replay(self, episode: str) -> str:
        """The command that runs this episode again."""


def run_suite(
    suite: Suite, out: Path, workers: Workers, on_episode: Callable[[], None]
) -> tuple[dict[str, Any], list[Failure]]:
    """An episode that crashed counts as failed. It is not saved, so it runs again when the suite is resumed."""
    _claim(out, suite.settings())
    folders = {episode: out / "episodes" / episode for episode in suite.episodes()}
    saved = {episode: folder / "result.json" for episode, folder in folders.items()}
    waiting = {episode: folder for episode, folder in folders.items() if not saved[episode].exists()}
    for _ in range(len(folders) - len(waiting)):
        on_episode()
    crashed: dict[str, Row] = {}
    with closing(workers.as_done(suite.run, waiting)) as done:
        for episode, result in done:
            if isinstance(result, Crash):
                nothing = dict.fromkeys(FIRST_COLUMNS, 0)
                crashed[episode] = nothing | {"episode": episode, "failure": CRASHED, "reason": result.reason}
            else:
                write_json(saved[episode], result)
            on_episode()

    rows = {episode: crashed.get(episode) or _load(path) for episode, path in saved.items()}
    failures = [
        Failure(episode, row["reason"], suite.replay(episode), folders[episode], row.get("failure", ""))
        for episode, row in rows.items()
        if not row["success"]
    ]
    finished = [row for episode, row in rows.items() if episode not in crashed]
    summary = suite.summarize(finished) if finished else {}
    if crashed:
        summary |= tally(list(rows.values()))
    write_results(out, suite.title, list(rows.values()), summary, failures)
    return summary, failures


def save_episode(folder: Path, title: str, scenario: Scenario, log: EpisodeLog, row: Row, report: bool = True) -> None:
    log.save(folder)
    if report and not row["success"]:
        save_run_picture(folder / "run.png", scenario, log)
        write_run_report(folder / "report.html", title, scenario, log, row)


def write_results(
    out: Path, title: str, rows: Sequence[Row], summary: Mapping[str, Any], failures: Sequence[Failure] = ()
) -> None:
    columns = list(dict.fromkeys((*FIRST_COLUMNS, *(column for row in rows for column in row))))
    write_csv(out / "episodes.csv", columns, ([row.get(column, "") for column in columns] for row in rows))
    write_json(out / "summary.json", summary)
    write_suite_report(out / "report.html", title, summary, rows, failures)


def tally(rows: Sequence[Row]) -> dict[str, Any]:
    """The figures that every driven suite reports."""
    successes = sum(row["success"] for row in rows)
    return {
        "episodes": len(rows),
        "successes": successes,
        "success_rate": round(successes / len(rows), 4),
        "success_rate_95ci": wilson_interval(successes, len(rows)),
        "contacts": sum(row["contacts"] for row in rows),
        "at_fault_contacts": sum(row["at_fault_contacts"] for row in rows),
        "failures": dict(Counter(row.get("failure") for row in rows if not row["success"]).most_common()),
    }


def mean_of(rows: Sequence[Row], column: str) -> float | None:
    values = [row[column] for row in rows if row[column] is not None]
    return round(sum(values) / len(values), 4) if values else None


def wilson_interval(successes: int, trials: int) -> list[float]:
    return [round(end, 3) for end in rate(successes, trials)[1:]]


def _claim(out: Path, settings: dict[str, Any]) -> None:
    """Make sure that the episodes already in `out` belong to this suite."""
    wanted = {"format": 1, **settings}
    if (out / "episodes").exists() and (not (out / FILE_NAME).exists() or read_yaml(out / FILE_NAME) != wanted):
        raise InputError(f"{out} holds episodes that were run with other settings. Give another --out.")
    write_yaml(out / FILE_NAME, wanted)


def _load(path: Path) -> Row:
    return {column: value for column, value in json.loads(path.read_bytes()).items() if column != "format"}
