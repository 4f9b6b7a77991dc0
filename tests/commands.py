"""Running `courier` as a user does."""

import os
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

YARD = str(Path(__file__).with_name("yard.yaml"))
SLOWEST_S = 400  # a cold start compiles every kernel


def start(*arguments, home):
    """`home` is the working folder, and also keeps this test's graphs apart from any others on the machine."""
    return subprocess.Popen(
        [sys.executable, "-m", "courier", *map(str, arguments)],
        cwd=home,
        env=os.environ | {"XDG_RUNTIME_DIR": str(home), "ROS_DOMAIN_ID": "0"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    try:
        out, err = process.communicate(timeout=SLOWEST_S)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def courier(*arguments, home):
    return finish(start(*arguments, home=home))


def called(*arguments):
    """In this process, which is quicker. Errors come out as exceptions."""
    from courier.cli.app import app

    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def read_until(stream, words):
    for line in stream:
        if words in line:
            return line
    raise AssertionError(f"The command ended without printing '{words}'.")
