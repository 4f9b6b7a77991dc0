"""`courier stop`. Every moment counts, so it does without Typer, whose import takes longer than all the rest."""

import argparse
import sys

from courier.core import registry, stopline
from courier.core.errors import ONLY_A_SHADOW, RunError, unconfirmed_stop


def app() -> None:
    parser = argparse.ArgumentParser("courier stop", add_help=False)
    parser.add_argument("--domain", type=int)
    parser.add_argument("--namespace")
    options = parser.parse_args(sys.argv[2:])
    if not 0 <= (options.domain or 0) <= registry.MAX_DOMAIN:
        parser.error(f"--domain must be from 0 to {registry.MAX_DOMAIN}")
    stop_all(options.domain, options.namespace)


def stop_all(domain: int | None, namespace: str | None) -> None:
    answers, troubles = dict(stopline.stop_robots(domain, namespace)), []
    for (used, name), answer in answers.items():
        which = f" --domain {used}" * any(other != used for other, _ in answers) + f" --namespace {name or '/'}"
        who, which = (f" on {name or f'domain {used}'}", which) if len(answers) > 1 else ("", "")
        if answer == stopline.LATCHED:
            print(f"Emergency stop latched{who}. Release it with `courier reset{which}`.")
        elif answer == stopline.SHADOW:
            troubles.append(ONLY_A_SHADOW)
        else:
            troubles.append(unconfirmed_stop(who))
    if domain is None and not namespace and registry.held(registry.FLEETS):
        troubles += _stop_fleets(on_graphs={name for _, name in answers})
    elif not answers:
        raise registry.nothing_running(domain, namespace)
    if troubles:
        raise RunError(" ".join(troubles))


def _stop_fleets(on_graphs: set[str]) -> list[str]:
    """One that runs in a single process has no gate to call, and is reached by its API. Returns what went wrong."""
    from courier.web.api.client import running_fleets
    from courier.web.api.errors import ApiError

    troubles = []
    for port, fleet in running_fleets().items():
        try:
            stopped = fleet.stop()
        except (ApiError, RunError) as error:
            troubles.append(str(error))
            continue
        if robots := ", ".join(name for name in stopped.confirmed if name not in on_graphs):
            print(f"Emergency stop latched on {robots}. Release it in the fleet's console, on port {port}.")
        troubles += [f"The stop was not confirmed by {name}." for name in stopped.unconfirmed if name not in on_graphs]
    return troubles
