"""`courier profile`."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from courier.cli import options as o
from courier.core.errors import InputError, suggestion
from courier.core.files import files_beside, is_file, write_text

app = typer.Typer(help="Make a robot profile.", no_args_is_help=True)


@app.command("import")
def import_profile(
    out: Annotated[Path, typer.Option(metavar="FILE.yaml", help="The profile to write.")],
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE...",
            help="A URDF or xacro file, and any parameter files of Nav2 and ros2_control, in any order. "
            "NAME:=VALUE is an argument for xacro.",
        ),
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Take the URDF from a running robot_description.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it is there.")] = False,
    domain: o.BaseDomain = None,
    namespace: Annotated[str, typer.Option(help="Of robot_description.")] = "",
    network: o.Network = False,
) -> None:
    """Make a profile from a URDF and Nav2's parameters, and say what it took, assumed and ignored."""
    from courier.description import sources
    from courier.description.parameters import Parameters
    from courier.description.profiles import profile_text
    from courier.description.urdf import Urdf

    arguments = dict(word.split(":=", 1) for word in files or () if ":=" in word)
    paths = [Path(word).expanduser() for word in files or () if ":=" not in word]
    if missing := next((path for path in paths if not is_file(path)), None):
        raise InputError(f"There is no file '{missing}'.{suggestion(str(missing), map(str, files_beside(missing)))}")
    if is_file(out) and (not force or any(map(out.samefile, paths))):
        raise InputError(f"{out} is there already. Give another --out, or --force to replace an earlier profile.")
    described = [path for path in paths if sources.is_xml(path)]
    if len(described) + live != 1:
        raise InputError(f"Give one URDF, as a file or with --live. There are {len(described) + live}.")
    parameters, path = Parameters(path for path in paths if path not in described), next(iter(described), None)
    packages = sources.packages_near(path)
    if path:
        text = sources.expanded(path, packages, arguments)
    else:
        from courier.ros.description import published_description

        text = published_description(domain, namespace, network)
    find = partial(sources.resource, packages=packages, folder=path.parent if path else Path())
    profile, notes = profile_text(Urdf(text, path or "robot_description", find), parameters)
    write_text(out, profile)
    print(
        *notes.lines(),
        f"Wrote {out}. Try it with: courier deliver --world room --profile {shlex.quote(str(out))}",
        sep="\n",
    )
