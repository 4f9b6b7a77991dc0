"""Writes the reference pages from the code: `make docs`. A test fails while they are out of date."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from courier.autonomy.schedule import SCHEDULE
from courier.cli.app import app
from courier.core.files import share
from courier.core.profile import load_profile
from courier.ros import topics
from courier.ros.nodes import nav2
from courier.ros.views import VIEWS

SHARED_BY = 3  # an option that so many commands take is explained on the page, and any other by --help
SERVICES = (
    ((topics.DELIVER,), "action `campus_courier/Deliver`"),
    ((nav2.NAVIGATE,), "action `nav2_msgs/NavigateToPose`"),
    ((nav2.THROUGH,), "action `nav2_msgs/NavigateThroughPoses`"),
    ((nav2.WAYPOINTS, nav2.GPS_WAYPOINTS), "actions `nav2_msgs/FollowWaypoints` and `FollowGPSWaypoints`"),
    ((topics.OPEN,), "`campus_courier/OpenCompartment`"),
    ((topics.BRIEF,), "`campus_courier/Brief`: a dispatcher's task and leases, and the robot's report"),
    ((topics.RESET, topics.FORGET, topics.RELEASE, topics.RESUME, topics.ARM, topics.DISARM), "`std_srvs/Trigger`"),
    (nav2.MANAGERS, "`std_srvs/Trigger`"),
    (nav2.STATES, "`lifecycle_msgs/GetState`"),
)
HOST_TOPICS = (
    *(((view.name,), f"`{view.ros_type.__name__}`, from {view.node}, only while someone subscribes") for view in VIEWS),
    ((topics.STATIC_TF,), "`TFMessage`: the sensors' mounts"),
    ((nav2.AMCL_POSE,), "`PoseWithCovarianceStamped`, latched, for Nav2's clients"),
    (
        (topics.DIAGNOSTICS,),
        "`DiagnosticArray`, from every node: any silent input, and a stage's rates, ages and causes",
    ),
    ((topics.CLOCK, topics.HEARTBEAT, topics.STALL), "`Clock`, `Heartbeat`: in simulation only"),
)


def commands(command: Any = None, words: Sequence[str] = ()) -> dict[str, Any]:
    """Every command, by the words that follow `courier`."""
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return {" ".join(words): command}
    return {
        name: leaf for word, inner in command.commands.items() for name, leaf in commands(inner, (*words, word)).items()
    }


def commands_page() -> Iterator[str]:
    every = commands()
    uses = Counter((option.opts[0], option.help) for command in every.values() for option in _options(command))
    yield "# Commands"
    yield "Exit 0: done. Exit 1: it ran and failed. Exit 2: bad input, with a message that names the cause."
    yield "Units are SI. `--help` explains each option, with its default."
    for title, benches in (("courier", False), ("courier bench", True)):
        rows = [_usage(name, command) for name, command in every.items() if name.startswith("bench ") == benches]
        yield f"## {title}"
        yield _table(("command", "does", "options"), rows)
    yield "## Shared options"
    yield _table(("option", "takes"), [(_code([flag]), text) for (flag, text), n in uses.items() if n >= SHARED_BY])


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield "These are the defaults, from `config/stack.yaml`. Each is also a ROS parameter: `-p control.samples:=500`."
    yield f"```yaml\n{(share() / 'config' / 'stack.yaml').read_text()}```"


def topics_page() -> Iterator[str]:
    yield "# Topics"
    yield (
        "Names are relative, `tf` included; only `/clock` is global. Our own types are in `interfaces/`. Everything\n"
        "is published reliably, and inputs from outside are accepted with either reliability. A profile may rename\n"
        "the base's topics and frames. A topic that no stage publishes comes from the base, the console or you."
    )
    rows = [
        (
            _code(view.name for view in views),
            _code(view.ros_type.__name__ for view in views),
            ", ".join(name for name, slot in SCHEDULE.items() if kind in slot.gives),
            _first_sentence(kind.__doc__),
        )
        for kind, views in topics.topics(load_profile()).items()
    ]
    yield _table(("topic", "type", "stage", "carries"), rows)
    for heading, others in (("topic", HOST_TOPICS), ("action or service", SERVICES)):
        yield _table((heading, "type"), [(_code(names), text) for names, text in others])
    yield "A recipient's code travels only in the action's goal and in service calls, so no bag, log or report has it."


def pages() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{name}.md"): "\n\n".join(("<!-- Made by `make docs`. -->", *page())) + "\n"
        for name, page in (("commands", commands_page), ("settings", settings_page), ("topics", topics_page))
    }


def _options(command: Any) -> list[Any]:
    return [each for each in command.params if each.param_type_name == "option" and not each.hidden]


def _usage(name: str, command: Any) -> tuple[str, str, str]:
    arguments = [
        (each.name.upper() + "..." * (each.nargs < 0)).join(("", "") if each.required else "[]")
        for each in command.params
        if each.param_type_name == "argument"
    ]
    flags = " ".join(option.opts[0] for option in _options(command))
    return _code([" ".join((name, *arguments))]), _first_sentence(command.help), flags and _code([flags])


def _first_sentence(docstring: str | None) -> str:
    return (docstring or "").partition("\n")[0].partition(". ")[0].rstrip(".")


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heading, ["---"] * len(heading), *rows)
    return "\n".join(f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |" for line in lines)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
