"""The `courier` command. Exit 0: done. Exit 1: it ran and failed. Exit 2: bad input.

Commands import geometry, numba, ROS and the simulator only when they run, so that `--help` does not wait for them.
"""

import logging
import os
import signal
import sys

from courier.core.threads import ONE_THREAD

SIMULATOR = "pybullet pyrvo"
NOT_ON_A_ROBOT = {"mcp": "mcp", "ortools": "ortools", "pybullet": SIMULATOR, "pyrvo": SIMULATOR}  # and what to install


def main() -> None:
    os.environ.update(ONE_THREAD)
    from courier.core.errors import InputError, RunError

    if sys.argv[1:2] == ["stop"] and not {"-h", "--help"} & set(sys.argv):  # without the tree of all the commands
        from courier.cli.stop import app
    else:
        from courier.cli.app import app

    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # a place's name may not fit the terminal's encoding
    logging.basicConfig(format="Warning: %(message)s")
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job starts with SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    try:
        app()
    except (InputError, RunError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if not error.filename:
            raise
        print(f"Error: cannot use {error.filename}: {error.strerror}.", file=sys.stderr)
        sys.exit(2)
    except ModuleNotFoundError as error:
        if error.name not in NOT_ON_A_ROBOT:
            raise
        print(f"Error: This needs {error.name}, which a robot's install leaves out. In a clone, run:", file=sys.stderr)
        print(f"pip install --constraint requirements/robot.txt {NOT_ON_A_ROBOT[error.name]}", file=sys.stderr)
        sys.exit(2)
