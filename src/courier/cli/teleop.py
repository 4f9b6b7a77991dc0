"""`courier teleop`."""

import sys

from courier.cli import options as o
from courier.cli.operate import connected
from courier.core.errors import InputError


def teleop(domain: o.Domain = None, namespace: o.Namespace = None) -> None:
    """Drive the running robot from the keyboard. The first driving key takes it over."""
    from courier.cli.keyboard import drive_by_keyboard

    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("`courier teleop` needs a terminal. From a program, publish on cmd_vel_teleop.")
    with connected(domain, namespace) as (client, config):
        drive_by_keyboard(client, config.profile.limits)
