"""The `deliveries` suite: one seeded delivery an episode."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from courier.bench.campaign import save_campaign
from courier.bench.runner import Row, Suite, Summary, means, save_episode, tally, totals
from courier.core.settings import Settings
from courier.runs.delivery import judge, run_in_process
from courier.runs.delivery_scenario import DeliveryScenario, make_delivery, site_ways
from courier.runs.lockstep import Lockstep
from courier.runs.log import EpisodeLog
from courier.runs.metrics import HABITS

MEANS = ("seconds", "distance_m", "energy_wh", "jerk_rms_mps3", "recoveries", "off_path_m", "lawn_m", "road_m", *HABITS)


class Deliveries(Suite):
    @property
    def title(self) -> str:
        return f"Deliveries in {Path(self.config.world).name}"

    def check(self) -> None:
        make_delivery(self.config)

    def run(self, episode: str, folder: Path) -> Row:
        delivery = make_delivery(self.config.model_copy(update={"seed": int(episode)}))
        log, row = deliver(delivery, self.config.settings)
        save_episode(folder, f"{delivery.start.name} to {delivery.end.name}", delivery.scenario, log, row)
        return row

    def summarize(self, rows: Sequence[Row]) -> Summary:
        squared_error = sum(row["localization_rmse_m"] ** 2 * row["seconds"] for row in rows)
        distance_m = sum(row["distance_m"] for row in rows)
        unassisted = sum(row["success"] and not row.get("assists", 0) for row in rows)
        return {
            **tally(rows),
            "assists_per_km": round(1000 * sum(row.get("assists", 0) for row in rows) / max(distance_m, 1.0), 2),
            "delivered_with_no_assist": round(unassisted / len(rows), 4),
            "ended_moving": sum(not row["stopped"] for row in rows),
            **totals(rows, "returned"),
            "localization_rmse_m": round(math.sqrt(squared_error / sum(row["seconds"] for row in rows)), 4),
            **means(rows, *MEANS),
        }

    def draw(self, out: Path, folders: Mapping[str, Path]) -> None:
        save_campaign(out, site_ways(self.config.world, self.config.profile).world, folders)

    def replay(self, episode: str) -> str:
        return self.command_line("deliver", "--in-process", seed=episode, episodes=None)


def deliver(delivery: DeliveryScenario, settings: Settings) -> tuple[EpisodeLog, Row]:
    """Drive as `courier deliver --in-process` does, and judge it as an episode."""
    with Lockstep(delivery.scenario, settings) as run:
        run_in_process(run, delivery)
    result = judge(delivery, run.log)
    return run.log, {"success": int(result.pop("delivered")), "seconds": result.pop("sim_seconds"), **result}
