"""Running `courier` as a user does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

YARD = str(Path(__file__).with_name("yard.yaml"))
SLOWEST_S = 400  # a cold start compiles every kernel


def start(*arguments, home, within=()):
    """`home` is the working folder, and also keeps this test's graphs apart from any others on the machine."""
    return subprocess.Popen(
        [*within, sys.executable, "-m", "courier", *map(str, arguments)],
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


def on_a_disk(mount_options, *arguments, home):
    """With a file system at `home/disk` that only it sees. What it leaves there is copied to `home/kept`."""
    (home / "disk").mkdir()
    private = "unshare", "--map-root-user", "--mount", "sh", "-c"
    mount = f"mount -t tmpfs -o {mount_options} none disk"
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=home, capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    script = f'{mount} && "$@"; code=$?; cp -r disk kept; exit $code'
    return finish(start(*arguments, home=home, within=(*private, script, "sh")))


def pasted(line, home):
    """The arguments that `courier` would get from a real shell."""
    echo = 'courier() { printf "%s\\0" "$@"; }; '
    return subprocess.check_output(["sh", "-c", echo + line], cwd=home, text=True).split("\0")[:-1]


def read_until(stream, words):
    for line in stream:
        if words in line:
            return line
    raise AssertionError(f"The command ended without printing '{words}'.")
