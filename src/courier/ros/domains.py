"""ROS domains: giving each graph one of its own on loopback, and finding a running graph from another terminal."""

import os
import random
from pathlib import Path

from courier import registry
from courier.errors import InputError, RunError
from courier.files import share

SPARE_DOMAINS = range(43, 100)  # above the ids that people choose by hand, and below the ephemeral ports
MAX_DOMAIN = 232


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

    The entry names the run's recipe. With no domain given, it takes one that is in no use at all.
    """

    def __init__(self, domain: int | None, recipe: Path, namespace: str = "") -> None:
        spare = list(set(SPARE_DOMAINS) - {used for used, _ in running_graphs()})
        for self.domain in random.sample(spare, len(spare)) if domain is None else [domain]:
            name = f"{self.domain}/{namespace}".rstrip("/").replace("/", ".")
            if entry := registry.hold(registry.GRAPHS, name, str(recipe.resolve())):
                self._entry = entry
                return
        raise InputError(f"A graph is already running{_where(domain, namespace)}. Stop it, or give another --domain.")

    def release(self) -> None:
        self._entry.close()


def running_graphs() -> dict[tuple[int, str], Path]:
    """The recipe of each graph on this machine, by its domain and namespace."""
    running = {}
    for name, recipe in registry.held(registry.GRAPHS).items():
        domain, *parts = name.split(".")
        running[int(domain), "/".join(parts)] = Path(recipe)
    return running


def find_graph(domain: int | None, namespace: str | None = None) -> tuple[int, Path]:
    """The domain and recipe of the one graph that is running, or of the one that fits what is given."""
    namespace = namespace and namespace.strip("/")
    found = {
        key: path for key, path in running_graphs().items() if domain in (None, key[0]) and namespace in (None, key[1])
    }
    if not found:
        raise RunError(
            f"No graph is running{_where(domain, namespace)}. Start one with `courier sim` or `courier robot`."
        )
    if len(domains := sorted({used for used, _ in found})) > 1:
        raise InputError(f"Graphs are running in domains {domains}. Choose one with --domain.")
    if len(found) > 1:
        namespaces = ", ".join(sorted(f"/{name}" for _, name in found))
        raise InputError(f"Robots are running in the namespaces {namespaces}. Choose one with --namespace.")
    return domains[0], next(iter(found.values()))


def _where(domain: int | None, namespace: str | None) -> str:
    return f" in ROS domain {domain}" * (domain is not None) + f" under /{namespace}" * bool(namespace)
