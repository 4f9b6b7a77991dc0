"""The benchmarks' one runner: a suite's episodes on several workers. Each is saved as it ends, so a suite resumes."""

import json
import logging
import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from courier.bench.intervals import rate
from courier.bench.report import Failure, write_suite_report
from courier.core.errors import InputError
from courier.core.files import read_yaml, validate, write_csv, write_json, write_yaml
from courier.core.parameters import flattened
from courier.core.ranges import Ranges
from courier.runs.geojson import save_geojson
from courier.runs.log import EpisodeLog
from courier.runs.reports.run_folder import save_run
from courier.runs.run_config import FILE_NAME, RunConfig
from courier.runs.workers import Crash, Workers
from courier.sim.scenario import Scenario

Row = dict[str, Any]
Summary = dict[str, Any]
FIRST_COLUMNS = ("episode", "success", "seconds", "contacts", "at_fault_contacts")
NO_CONTACTS = {"contacts": 0, "at_fault_contacts": 0}  # where nothing drives
CRASHED = "crashed"


@dataclass(frozen=True)
class Suite:
    """A benchmark. It needs a `title` and a `run`; by default an episode is named by its seed.

    It is pickled and sent to the workers.
    """

    config: RunConfig
    count: int = 1
    typed: Mapping[str, Sequence[str]] = field(default_factory=dict)  # its command line: the words for each parameter

    resumes: ClassVar[bool] = True  # or every episode runs again, as it must if it is timed or reads a user's recording
    alone: ClassVar[bool] = False  # its episodes run on wall time, and would disturb each other

    @property
    def title(self) -> str:
        raise NotImplementedError

    def check(self) -> None:
        """Refuse bad input once, before a folder is made or a worker started."""

    def settings(self) -> dict[str, Any]:
        """Everything that the results depend on, as plain values."""
        return self.config.model_dump(mode="json")

    def episodes(self) -> Sequence[str]:
        return [str(self.config.seed + number) for number in range(self.count)]

    def run(self, episode: str, folder: Path) -> Row:
        """Run one episode. Its row begins as `outcome` makes it. Its files go in `folder`; a failure's, `run.png`."""
        raise NotImplementedError

    def summarize(self, rows: Sequence[Row]) -> Summary:
        return tally(rows)

    def draw(self, out: Path, folders: Mapping[str, Path]) -> None:
        """Whatever shows all the episodes together."""

    def baselines(self) -> Mapping[str, "Suite"]:
        """The suites to set beside this one, by the names of their folders."""
        return {}

    def compared(self, ours: Summary, baselines: Mapping[str, Summary]) -> Summary:
        """What the baselines add to the summary."""
        return {}

    def replay(self, episode: str) -> str:
        """The command that runs this episode again."""
        return self.command_line(seed=episode, episodes=1)

    def command_line(self, *command: str, **changes: object) -> str:
        """As it was typed, but for another `command` and the options in `changes`. None takes a parameter out."""
        words = dict(self.typed) | ({"command": ("courier", *command)} if command else {})
        words |= {name: () if value is None else (f"--{name}", str(value)) for name, value in changes.items()}
        return shlex.join(word for each in words.values() for word in each)


def outcome(failure: str, seconds: float, reason: str = "") -> Row:
    """`failure` is its kind, or empty for a success. `reason` tells the particular case."""
    reason = reason or failure.replace("_", " ")
    return {"success": int(not failure), "seconds": seconds, "failure": failure, "reason": reason}


def run_suite(
    suite: Suite, out: Path, workers: Workers, on_episode: Callable[[], None] = lambda: None
) -> tuple[Summary, list[Failure]]:
    """An episode that crashed counts as failed. It is not saved, so it runs again when the suite is resumed."""
    if suite.resumes and (out / "episodes").exists():
        suite = _resumed(suite, out)
    else:
        write_yaml(out / FILE_NAME, suite.settings())
    others = {name: run_suite(each, out / name, workers, on_episode)[0] for name, each in suite.baselines().items()}
    folders = {episode: out / "episodes" / episode for episode in suite.episodes()}
    saved = {episode: folder / "result.json" for episode, folder in folders.items()}
    rows = {episode: _load(path) for episode, path in saved.items() if suite.resumes and path.exists()}
    for _ in rows:
        on_episode()
    waiting = {episode: folder for episode, folder in folders.items() if episode not in rows}
    with closing(workers.as_done(suite.run, waiting, suite.alone)) as done:
        for episode, result in done:
            row = outcome(CRASHED, 0, result.reason) if isinstance(result, Crash) else result
            rows[episode] = {"episode": episode, **NO_CONTACTS, **row}
            if not isinstance(result, Crash):
                write_json(saved[episode], rows[episode])
            on_episode()

    ordered = [rows[episode] for episode in folders]
    failures = [
        Failure(episode, row["reason"], suite.replay(episode), folders[episode], row.get("failure", ""))
        for episode, row in zip(folders, ordered, strict=True)
        if not row["success"] or row.get("failure")
    ]
    finished = [row for row in ordered if row.get("failure") != CRASHED]
    summary = suite.summarize(finished) if finished else {}
    if len(finished) < len(ordered):
        summary |= tally(ordered)
    if others:
        summary |= suite.compared(summary, others)
    suite.draw(out, folders)
    write_results(out, suite.title, ordered, summary, failures)
    return summary, failures


def save_episode(folder: Path, title: str, scenario: Scenario, log: EpisodeLog, row: Row, report: bool = True) -> None:
    if report and not row["success"]:
        save_run(folder, title, scenario, log, {"failure": "failed", **row})
    else:
        log.save(folder)
        save_geojson(folder, scenario.world, scenario.profile, log)


def write_results(
    out: Path, title: str, rows: Sequence[Row], summary: Mapping[str, Any], failures: Sequence[Failure] = ()
) -> None:
    columns = list(dict.fromkeys((*FIRST_COLUMNS, *(column for row in rows for column in row))))
    rows = [{column: row[column] for column in columns if column in row} for row in rows]
    write_csv(out / "episodes.csv", columns, ([row.get(column, "") for column in columns] for row in rows))
    write_json(out / "summary.json", summary)
    write_suite_report(out / "report.html", title, summary, rows, failures)


def success_rate(rows: Sequence[Row]) -> Summary:
    successes = sum(row["success"] for row in rows)
    return {
        "episodes": len(rows),
        "successes": successes,
        "success_rate": round(successes / len(rows), 4),
        "success_rate_95ci": wilson_interval(successes, len(rows)),
    }


def tally(rows: Sequence[Row]) -> Summary:
    """The figures that every driven suite reports."""
    failures = Counter(row.get("failure") for row in rows if not row["success"])
    return success_rate(rows) | totals(rows, *NO_CONTACTS) | {"failures": dict(failures.most_common())}


def figures_by_episode(rows: Sequence[Row]) -> Summary:
    """For a suite of a few episodes that are not alike."""
    hidden = {"episode", "success", "failure", "reason", *NO_CONTACTS}
    return {row["episode"]: {name: value for name, value in row.items() if name not in hidden} for row in rows}


def totals(rows: Sequence[Row], *columns: str) -> Summary:
    return {column: sum(row[column] for row in rows) for column in columns}


def means(rows: Sequence[Row], *columns: str) -> Summary:
    return {f"mean_{column}": mean_of(rows, column) for column in columns}


def mean_of(rows: Sequence[Row], column: str) -> float | None:
    """Of the rows that have it. One that an earlier version saved may not."""
    values = [row[column] for row in rows if row.get(column) is not None]
    return round(sum(values) / len(values), 4) if values else None


def wilson_interval(successes: int, trials: int) -> list[float]:
    return [round(end, 3) for end in rate(successes, trials)[1:]]


def _resumed(suite: Suite, out: Path) -> Suite:
    """A setting that only one side has is no difference: another version wrote the folder. A suite's own key is."""
    wanted, saved = {"format": 1, **suite.settings()}, read_yaml(out / FILE_NAME) if (out / FILE_NAME).exists() else {}
    theirs, own_keys = dict(flattened(saved)), (saved.keys() ^ wanted.keys()) - RunConfig.model_fields.keys()
    changed = [*sorted(own_keys), *(key for key, value in flattened(wanted) if theirs.get(key, value) != value)]
    if changed or not saved:
        which = f", such as {changed[0]}" if changed else ""
        raise InputError(f"{out} holds episodes that were run with other settings{which}. Give another --out.")
    if theirs.keys() != dict(flattened(wanted)).keys():
        logging.warning(f"Another version ran the episodes in {out}. They are kept, and counted with the new ones.")
    if "randomization" not in saved:
        return suite
    ranges = validate(Ranges, saved["randomization"], out / FILE_NAME)  # so that all episodes have the same conditions
    return replace(suite, config=suite.config.model_copy(update={"randomization": ranges}))


def _load(path: Path) -> Row:
    return {column: value for column, value in json.loads(path.read_bytes()).items() if column != "format"}
