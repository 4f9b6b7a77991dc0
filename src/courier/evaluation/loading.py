"""What it costs to open a world, up to a simulator and a stack that are ready to drive in it."""

import resource
import time
from pathlib import Path
from typing import Any

from courier.evaluation.lockstep import Lockstep
from courier.evaluation.suite import write_results
from courier.recipe import Recipe
from courier.sim.errand import make_errand


def measure_loading(recipe: Recipe, out: Path) -> dict[str, Any]:
    """The memory is this whole process's peak, libraries included."""
    began = time.perf_counter()
    errand = make_errand(recipe)
    mapped = time.perf_counter()
    with Lockstep(errand.scenario, errand.roadmap, recipe.settings):
        laps = {"world_and_roadmap": mapped - began, "simulator_and_stack": time.perf_counter() - mapped}
    summary = {
        "features": len(errand.roadmap.level.features),
        "roadmap_nodes": len(errand.roadmap.nodes),
        "seconds": round(sum(laps.values()), 1),
        "peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }
    rows = [
        {"episode": part, "success": 1, "seconds": round(seconds, 2), "contacts": 0, "at_fault_contacts": 0}
        for part, seconds in laps.items()
    ]
    recipe.save(out)
    write_results(out, f"Loading {errand.scenario.world.name}", rows, summary)
    return summary
