"""The simulated world, one tick at a time."""

from typing import Self

import numpy as np

from courier.autonomy.schedule import TICK_S, Metronome
from courier.core.plugins import load_plugin
from courier.core.readings import Message
from courier.sim.building import Building
from courier.sim.looks import Looks
from courier.sim.people_bodies import Bodies
from courier.sim.physics import PHYSICS_HZ, Physics
from courier.sim.randomization import stream
from courier.sim.robot import SimulatedRobot
from courier.sim.scenario import Scenario
from courier.sim.scene import Scene
from courier.sim.traffic import Traffic

TRUTH_PERIOD_S = 0.05


class Simulator:
    """Call `sense` and `advance` in turn. Use it in a `with` block, which frees the physics at the end."""

    def __init__(self, scenario: Scenario, gui: bool = False, sensor: str | None = None) -> None:
        """`sensor` names a plug-in, of which each robot gets one."""
        self.physics = physics = Physics(gui)
        self._gui = gui
        if gui:
            physics.configureDebugVisualizer(physics.COV_ENABLE_GUI, False)
            physics.configureDebugVisualizer(physics.COV_ENABLE_RENDERING, False)  # building is slow while it draws
        self.scene = Scene(physics, scenario)
        self._looks: Looks | None = None
        self._people = people = Bodies(physics, scenario.relief, scenario.seed, scenario.conditions.dark_share)
        self.building = Building(
            physics, self.scene, scenario.passages, scenario.broken, stream(scenario.seed, "lifts")
        )
        ground = scenario.world.levels[0]
        self._traffic = Traffic(
            physics, ground, scenario.relief, scenario.conditions.vehicles_per_minute, scenario.seed
        )
        surroundings = self.scene, people, self._traffic, self.building, self.dress
        self.robots = [SimulatedRobot(physics, *surroundings, scenario, n) for n in range(len(scenario.starts))]
        if len(self.robots) > 1:
            for robot in self.robots:
                robot.base.show_to_rays()
        if sensor:
            for number, robot in enumerate(self.robots):
                fitting = physics, robot.base.id, stream(scenario.seed, f"plug-in {number}")
                robot.own_sensor = load_plugin("sensor", sensor)(scenario.world, scenario.profile, *fitting)
        self.crowd = scenario.crowd() if scenario.crowd else None
        self._ticks, self.now = 0, 0.0
        self._truths = Metronome(TRUTH_PERIOD_S)
        if gui:
            self.dress()
            physics.resetDebugVisualizerCamera(9.0, np.degrees(scenario.starts[0].yaw) - 90, -40, (0, 0, 0))
            physics.configureDebugVisualizer(physics.COV_ENABLE_RENDERING, True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.physics.disconnect()

    def dress(self) -> None:
        """Make ready for a picture."""
        self._looks = self._looks or Looks(self.physics, self.scene)
        self._looks.follow()

    def sense(self) -> list[list[Message]]:
        """For each robot, its readings at this tick, and its `Truth` when one is due."""
        now = self.now
        if self.crowd:
            outdoors = [robot.mover for robot in self.robots if robot.state.level == 0]
            self._people.follow(self.crowd, *self.crowd.at(now, outdoors))
        self._traffic.move(now, [robot.state.position[:2] for robot in self.robots])
        truth_due = self._truths.due(now)
        return [robot.read(now, self.robots) + ([robot.truth(now)] if truth_due else []) for robot in self.robots]

    def advance(self) -> None:
        """Run the physics for one tick."""
        start = self.now
        for step in range(round(TICK_S * PHYSICS_HZ)):
            now = start + step / PHYSICS_HZ
            for robot in self.robots:
                robot.base.drive(now)
            self.physics.stepSimulation()
            for robot in self.robots:
                robot.contacts.check_fixed(now)
        self._ticks += 1
        self.now = round(self._ticks * TICK_S, 6)
        self.building.run([robot.base for robot in self.robots], self.now)
        for robot in self.robots:
            robot.state = robot.base.state()
            self.scene.lay_ground(*robot.state.position[:2])
        if self._gui:
            self.dress()
            self._people.place_all()
            self._traffic.place_all()
            yaw_deg, pitch_deg, distance_m = self.physics.getDebugVisualizerCamera()[8:11]
            self.physics.resetDebugVisualizerCamera(distance_m, yaw_deg, pitch_deg, self.robots[0].state.position)
