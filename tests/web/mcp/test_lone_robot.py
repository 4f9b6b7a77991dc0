"""An assistant and one simulated robot on a ROS graph, with no fleet."""

import signal

import anyio
import pytest

from assistants import YES, assistant
from commands import YARD, finish, read_until, start


@pytest.mark.long
@pytest.mark.anyio
async def test_an_assistant_has_a_parcel_delivered_and_cancels_another_after_a_stop(tmp_path):
    sim = start("sim", "--world", YARD, "--from", "post", "--pedestrians", 0, "--speed", 3, home=tmp_path)
    try:
        async with assistant(tmp_path, "order,cancel,stop") as agent:
            read_until(sim.stdout, "Ready")
            agent.answers = [YES] * 3
            assert await agent.call("order_delivery", pickup="post", dropoff="vault") == "invalid"
            order = await agent.call("order_delivery", pickup="post", dropoff="annexe")
            with anyio.fail_after(300):
                while not (status := await agent.call("read_status"))["orders"][0]["finished"]:
                    await anyio.sleep(0.2)
            assert status["counts"] == {"delivered": 1}
            assert status["robots"][0]["pose"][:2] == pytest.approx([4, 4], abs=0.5)

            assert await agent.call("stop_robots") == {"confirmed": ["courier"], "unconfirmed": []}
            order = await agent.call("order_delivery", pickup="post", dropoff="annexe")
            assert (await agent.call("cancel_order", order_id=order["id"]))["status"] == "cancelled"
    finally:
        sim.send_signal(signal.SIGINT)
        finish(sim)
