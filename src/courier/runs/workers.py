"""Where a benchmark's work is done: in processes on this computer, or on a Dask cluster. Either may lose a worker."""

import importlib.util
import logging
import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Hashable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ProcessPoolExecutor, as_completed, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import chdir, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from courier.core.errors import InputError, RunError
from courier.core.files import atomic

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")

ATTEMPTS = 3  # a worker may be lost through no fault of its episode; so many in a row are not
CONNECTING_S = 10
_ONE_AT_A_TIME = threading.Lock()  # a Dask worker may have several threads, but has one working directory


@dataclass(frozen=True)
class Crash:
    """In place of a result: the work raised an unexpected error, or ended every worker that tried it."""

    reason: str


LOST = Crash("it ended each worker that ran it")


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # local processes; by default one for each core
    cluster: str | None = None  # a Dask scheduler's address, or its scheduler file

    def __post_init__(self) -> None:
        if self.cluster and self.jobs:
            raise InputError("Give --jobs or --cluster, not both: a cluster uses all its workers.")
        if self.cluster and not importlib.util.find_spec("distributed"):
            raise InputError("--cluster needs the extra called cluster. In a clone, run: pip install '.[cluster]'")

    def as_done(
        self, work: Callable[[Key, Path], Result], folders: Mapping[Key, Path], alone: bool = False
    ) -> Generator[tuple[Key, Result | Crash], None, None]:
        """Call `work(key, folder)` for each key, in any order. Its files are in that folder when its result comes.

        `work` is pickled. An `InputError` in it ends everything, since the other keys would fare no better.
        Work that must be `alone` on its computer is done one key at a time, and without a cluster in this process.
        """
        if alone:
            return ((key, self.once(partial(_guarded, work, key), folder)) for key, folder in folders.items())
        if self.cluster:
            return _on_cluster(self.cluster, work, folders)
        return _locally(self.jobs or len(os.sched_getaffinity(0)), work, folders)

    def in_order(
        self, work: Callable[[Key, Path], Result], folders: Mapping[Key, Path]
    ) -> Generator[Result, None, None]:
        """As `as_done`, but in the order of the keys, and it ends at a crash."""
        early = dict[Key, Result]()
        with closing(self.as_done(work, folders)) as done:
            for wanted in folders:
                while wanted not in early:
                    key, result = next(done)
                    if isinstance(result, Crash):
                        raise RunError(f"The work on {key} crashed: {result.reason}.")
                    early[key] = result
                yield early.pop(wanted)
            next(done, None)  # so that the workers end by themselves

    def all(self, work: Callable[[Key, Path], Result], folders: Mapping[Key, Path]) -> dict[Key, Result]:
        return dict(zip(folders, self.in_order(work, folders), strict=True))

    def once(self, work: Callable[[Path], Result], folder: Path) -> Result:
        """A measurement that cannot be divided: here, or on one worker of the cluster."""
        return self.all(partial(_unkeyed, work), {folder: folder})[folder] if self.cluster else work(folder)


def _unkeyed(work: Callable[[Path], Result], _: object, folder: Path) -> Result:
    return work(folder)


def _guarded(work: Callable[[Key, Path], Result], key: Key, folder: Path) -> Result | Crash:
    try:
        return work(key, folder)
    except InputError:
        raise
    except Exception as error:
        traceback.print_exc()
        return Crash(f"{type(error).__name__}: {error}".rstrip("."))


def _locally(
    jobs: int, work: Callable[[Key, Path], Result], folders: Mapping[Key, Path]
) -> Generator[tuple[Key, Result | Crash], None, None]:
    """A pool breaks as a whole when one process ends, so each process has a pool of its own."""
    context = multiprocessing.get_context("spawn")
    new_pool = partial(ProcessPoolExecutor, 1, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    waiting, idle, losses = deque(folders), [new_pool() for _ in range(min(jobs, len(folders)))], Counter[Key]()
    running: dict[Future[Result | Crash], tuple[Key, ProcessPoolExecutor]] = {}
    others = set(context.active_children())
    try:
        while waiting or running:
            while waiting and idle:
                key, pool = waiting.popleft(), idle.pop()
                running[pool.submit(_guarded, work, key, folders[key])] = key, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, pool = running.pop(future)
                lost = isinstance(future.exception(), BrokenProcessPool)
                idle.append(new_pool() if lost else pool)
                losses[key] += lost
                if lost and losses[key] < ATTEMPTS:
                    logging.warning("A worker was lost during %s, which will run again.", key)
                    waiting.append(key)
                else:
                    yield key, LOST if lost else future.result()
    except BaseException:
        for worker in set(context.active_children()) - others:
            worker.kill()
        raise
    finally:
        for pool in (*idle, *(pool for _, pool in running.values())):
            pool.shutdown()


def _on_cluster(
    address: str, work: Callable[[Key, Path], Result], folders: Mapping[Key, Path]
) -> Generator[tuple[Key, Result | Crash], None, None]:
    """Dask itself gives a lost worker's task to another."""
    from distributed import KilledWorker

    with _connect(address) as client:
        if not client.nthreads():
            logging.warning("The cluster has no workers yet. Waiting for one.")
        executor = client.get_executor(pure=False)
        running = {executor.submit(partial(_packed, work, key, Path.cwd())): key for key in folders}
        for future in as_completed(running):
            key = running.pop(future)  # which frees its files once they are written
            try:
                result, files = future.result()
            except KilledWorker:
                result, files = LOST, {}
            except CancelledError:
                raise RunError(f"The scheduler at {address} was lost. Give the same --out again to resume.") from None
            for name, content in files.items():
                with atomic(folders[key] / name) as scratch:
                    scratch.write_bytes(content)
            yield key, result


def _connect(address: str) -> Any:
    from distributed import Client

    where = {"scheduler_file": address} if Path(address).is_file() else {"address": address}
    try:
        return Client(**where, timeout=CONNECTING_S, set_as_default=False)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"No Dask scheduler answers at '{address}': {str(error).rstrip('.')}.") from None


def _packed(work: Callable[[Key, Path], Result], key: Key, here: Path) -> tuple[Result | Crash, dict[Path, bytes]]:
    """On a cluster's worker, which may share no disk with the campaign: the result, and the files that go with it."""
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as scratch, chdir(here if here.is_dir() else scratch):
        result = _guarded(work, key, Path(scratch))
        files = (path for path in Path(scratch).rglob("*") if path.is_file())
        return result, {path.relative_to(scratch): path.read_bytes() for path in files}
