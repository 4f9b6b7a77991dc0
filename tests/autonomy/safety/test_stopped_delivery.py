from courier.autonomy.mission.mission import Order
from courier.bench.driving.mapless import mapless_scenario
from courier.core.geometry import Pose
from courier.core.messages import Phase
from courier.core.readings import Estop
from courier.runs.lockstep import Lockstep
from courier.runs.run_config import make_config
from courier.world.model import Place


def test_a_stopped_delivery_keeps_its_parcel_until_it_is_resumed():
    config = make_config()
    scenario = mapless_scenario(config, 0, (-8, -8, 12, 8), Pose())
    with Lockstep(scenario, config.settings) as run:
        mission, gate = run.stack.mission, run.stack.gate

        def wait(seconds, until=lambda: False):
            deadline = run.now + seconds
            while run.now < deadline and not until():
                run.tick()
            return until()

        mission.deliver(Order(None, Place("door", 5.0, 0.0), "4711"), run.now)
        assert wait(10, lambda: run.robot.state.twist.v > 1.0)
        run.send(Estop(0.0, True))
        run.send(Estop(0.0, False))
        wait(2)
        stopped_at = run.robot.state.pose
        assert not mission.resume(run.now)[0]
        assert gate.reset(run.now)[0]
        wait(7)  # longer than a stall that would start a recovery
        assert run.robot.state.pose.distance(stopped_at) < 0.005
        assert (run.log.status.phase, run.log.status.paused, run.log.status.recoveries) == (Phase.TO_DROPOFF, True, 0)
        assert mission.open("4711", run.now) == (False, "The robot has not arrived yet.")

        assert mission.resume(run.now)[0]
        assert wait(20, lambda: run.log.status.phase is Phase.AWAITING_CODE)
        assert mission.open("4711", run.now)[0]
