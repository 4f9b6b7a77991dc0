"""What the front desk needs of a running fleet. It calls all of this in the fleet's own thread, between two steps."""

from collections.abc import Callable
from typing import Protocol

from courier.fleet.dispatcher import Dispatcher
from courier.messages import Site
from courier.robot import Profile
from courier.world.model import World

Reply = Callable[[bool, str], None]  # the robot's answer, at once or later. A robot that is out of reach gives none


class Host(Protocol):
    """No method may wait for a robot."""

    world: World
    profile: Profile
    dispatcher: Dispatcher

    @property
    def now(self) -> float:
        """The clock that the dispatcher is given."""

    def stop_all(self) -> None:
        """Press every robot's emergency stop, and go on pressing each until it has latched."""

    def show_site(self, site: Site) -> None:
        """Give every robot the zones as they now stand."""

    def reset(self, robot: str, reply: Reply) -> None: ...

    def resume(self, robot: str, reply: Reply) -> None: ...

    def unlock(self, robot: str, code: str, reply: Reply) -> None: ...
