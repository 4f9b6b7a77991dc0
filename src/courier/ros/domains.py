"""ROS domains: giving each graph one of its own on loopback, and finding a running graph from another terminal."""

import os
import random
from pathlib import Path

from courier.core import registry
from courier.core.errors import InputError
from courier.core.files import share
from courier.core.registry import MAX_DOMAIN

SPARE_DOMAINS = range(43, 100)  # above the ids that people choose by hand, and below the ephemeral ports


def robot_domain(given: int | None) -> int:
    """Where a real base is: as given, or else where any other ROS tool would look."""
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if given is None and not (text.isdecimal() and int(text) <= MAX_DOMAIN):
        raise InputError(f"ROS_DOMAIN_ID must be a number from 0 to {MAX_DOMAIN}, not '{text}'.")
    return int(text) if given is None else given


def environment(domain: int, network: bool = False) -> dict[str, str]:
    """The variables that keep a process on this machine and in `domain`, whatever the shell had set.

    With `network`, the middleware and its reach are left as the shell has them, as for any other ROS node.
    """
    if network:
        return {"ROS_DOMAIN_ID": str(domain)}
    profile = str(share() / "config" / "loopback.xml")
    older = bool(os.environ.get("ROS_DISTRO"))  # an installed ROS may be Jazzy, which knows the profile by another name
    return {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # that is, as the profile says
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
        **({"FASTRTPS_DEFAULT_PROFILES_FILE": profile} if older else {}),
    }


class Claim:
    """A namespace in a domain, held in the registry for as long as this process lives.

    The entry names the run's config. With no domain given, it takes one that is in no use at all.
    """

    def __init__(self, domain: int | None, config: Path, namespace: str = "") -> None:
        spare = list(set(SPARE_DOMAINS) - {used for used, _ in running_graphs()})
        for self.domain in random.sample(spare, len(spare)) if domain is None else [domain]:
            if entry := registry.hold(registry.GRAPHS, registry.name(self.domain, namespace), str(config.resolve())):
                self._entry = entry
                return
        where = registry.where(domain, namespace)
        raise InputError(f"A graph is already running{where}. Stop it, or give another --domain.")

    def release(self) -> None:
        self._entry.close()


def running_graphs(domain: int | None = None, namespace: str | None = None) -> dict[tuple[int, str], Path]:
    """The config of each graph on this machine that fits what is given, by its domain and namespace."""
    return {robot: Path(config) for robot, config in registry.robots(registry.GRAPHS, domain, namespace).items()}


def find_graph(domain: int | None, namespace: str | None = None) -> tuple[int, Path]:
    """The domain and config of the one graph that is running, or of the one that fits what is given."""
    if not (found := running_graphs(domain, namespace)):
        raise registry.nothing_running(domain, namespace)
    if len(domains := sorted({used for used, _ in found})) > 1:
        raise InputError(f"Graphs are running in domains {domains}. Choose one with --domain.")
    if len(found) > 1:
        namespaces = ", ".join(sorted(f"/{name}" for _, name in found))
        raise InputError(f"Robots are running in the namespaces {namespaces}. Choose one with --namespace.")
    return domains[0], next(iter(found.values()))
