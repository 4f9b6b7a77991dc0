"""What the suites on the graph-level simulation share."""

from dataclasses import fields
from typing import Any

from courier.bench.runner import Suite
from courier.core.errors import InputError
from courier.fleet.site_model import SiteModel, site_model
from courier.runs.delivery_scenario import site_ways


class GraphSuite(Suite):
    """Of the config it uses only the world, the profile and the seed."""

    @property
    def site_model(self) -> SiteModel:
        return site_model(site_ways(self.config.world, self.config.profile).world, self.config.profile)

    def check(self) -> None:
        travel, parking, _ = self.site_model
        if not parking.near(travel.served_places()[0], []):
            raise InputError(f"{travel.world.name} has no room to park, so an idle robot would block a place for good.")

    def settings(self) -> dict[str, Any]:
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.kw_only}
        return self.config.model_dump(mode="json", include={"world", "profile", "seed"}) | own
