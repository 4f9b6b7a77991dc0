"""The `plans` suite: seeded paths on an OpenStreetMap export, judged by its raw tags."""

import time
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from courier.bench.planning.osm_judge import FAULTS, RawMap
from courier.bench.runner import Row, Suite, Summary, means, outcome, tally, totals
from courier.core.errors import InputError
from courier.core.geometry import length
from courier.runs.delivery_scenario import choose_route, site_ways
from courier.runs.preview import planned_path
from courier.runs.run_config import RunConfig
from courier.sim.randomization import stream
from courier.world.inspection import Findings
from courier.world.picture import ACCENT, map_figure, mark_barred, save_picture, surroundings
from courier.world.places import waiting_nodes

_raw_map = lru_cache(maxsize=1)(RawMap)


class Plans(Suite):
    """An even seed joins two places, and an odd one any two spots on the paths."""

    @property
    def title(self) -> str:
        return f"Plans in {Path(self.config.world).name}"

    def check(self) -> None:
        if Path(self.config.world).suffix.lower() not in (".osm", ".xml"):
            raise InputError(f"The judge reads OpenStreetMap XML, and {self.config.world} is none.")
        choose_route(site_ways(self.config.world, self.config.profile), self.config)

    def _config(self, seed: int) -> RunConfig:
        ends = {}
        if seed % 2:
            nodes, main = waiting_nodes(roadmap := site_ways(self.config.world, self.config.profile).roadmap(0))
            spots = stream(seed, "spots").permutation(roadmap.nodes[nodes[roadmap.components[nodes] == main]]).round(2)
            usable = (
                f"{xy[0]},{xy[1]}" for xy in spots if roadmap.component_at(xy) == main and not roadmap.problem_at(xy)
            )
            ends = dict(zip(("start", "end"), usable, strict=False))
        return self.config.model_copy(update={"seed": seed, **ends})

    def run(self, episode: str, folder: Path) -> Row:
        config, ways = self._config(int(episode)), site_ways(self.config.world, self.config.profile)
        began, (start, end, legs), datum = time.perf_counter(), choose_route(ways, config), ways.world.datum
        path = planned_path(ways, legs, config.settings, config.seed)
        seconds = round(time.perf_counter() - began, 2)
        row: Row = {"from": start.name, "to": end.name}
        route, nodes = ways.roadmap(0).towards(end.xy).follow(start.xy)
        assert datum and route is not None
        if path is None:
            row |= outcome("no_path", seconds, "the planner found no way along the route")
            row |= dict.fromkeys(("route_m", "assists", *FAULTS), 0)
        else:
            faults = _raw_map(Path(config.world), datum.latitude, datum.longitude).faults(path)
            wrong = {name.removesuffix("_m"): metres for name, metres in faults.items() if metres}
            reason = ", ".join(f"{metres:g} m of {name.replace('_', ' ')}" for name, metres in wrong.items())
            assists = sum(finding.kind == "assist" for finding in Findings(ways.roadmap(0)).along(route, nodes))
            row |= outcome(next(iter(wrong), ""), seconds, reason or "safe")
            row |= {"route_m": round(length(path), 1), "assists": assists, **faults}
        if not row["success"]:
            axes = map_figure(ways.world, surroundings(drawn := route if path is None else path, 10.0))
            axes.plot(*drawn.T, color=ACCENT, linewidth=1.2)
            mark_barred(axes, ways.roadmap(0))
            save_picture(axes, folder / "run.png")
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        counts = {name: value for name, value in tally(rows).items() if "contacts" not in name}
        total_km = sum(row["route_m"] for row in rows) / 1000
        return counts | {
            **totals(rows, *FAULTS),
            **means(rows, "route_m"),
            "assists_per_km": round(sum(row["assists"] for row in rows) / max(total_km, 0.001), 2),
        }

    def replay(self, episode: str) -> str:
        config = self._config(int(episode))
        job = {"world": config.world, "from": config.start, "to": config.end, "seed": episode}
        return self.command_line("plan", export=None, episodes=None, **job)
