"""What a stage's node shows of itself, and lets be changed."""

import json
import time

import numpy as np
import pytest
import shapely
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from std_msgs.msg import String

from courier.autonomy.stages import build_stage
from courier.autonomy.warmup import EMPTY_WORLD
from courier.core.files import share
from courier.core.geometry import Pose, Twist
from courier.core.messages import NavCommand, People, SafetyMode, SafetyState
from courier.core.profile import load_profile
from courier.core.readings import Odometry, Scan
from courier.core.settings import load_settings
from courier.ros.description import TOPIC, published_description
from courier.ros.nodes.base import CourierNode, problems_in
from courier.ros.nodes.stage import StageNode
from courier.ros.topics import LATCHED, RELIABLE, topics
from courier.ros.views import VIEWS
from drives import drive_to, start_run

PROFILE, SETTINGS, PATIENCE_S = load_profile("trolley"), load_settings(), 60
DRAW = {view.name: view.draw for view in VIEWS}


def node_of(name, context, keep):
    stage = build_stage(name, EMPTY_WORLD, PROFILE, SETTINGS)
    node = keep(StageNode(name, stage, PROFILE, wall_time=True, context=context))
    node.offer_parameters(SETTINGS)
    return node, stage


def call(node, kind, name, **request):
    caller = node.create_client(kind, f"{node.get_name()}/{name}")
    assert node.spin_until(caller.service_is_ready, PATIENCE_S)
    future = caller.call_async(kind.Request(**request))
    assert node.spin_until(future.done, PATIENCE_S)
    return future.result()


def test_a_safe_setting_takes_effect_and_a_bad_or_fixed_one_is_refused(context, keep):
    node, mission = node_of("mission", context, keep)
    changes = ("mission.stall_s", 9), ("mission.stall_s", -1.0), ("mission.max_wrong_codes", 99)
    given = [Parameter(name, value=value).to_parameter_msg() for name, value in changes]
    results = call(node, SetParameters, "set_parameters", parameters=given).results
    assert [each.successful for each in results] == [True, False, False] and "greater than 0" in results[1].reason
    assert mission.settings == SETTINGS.changed(mission={"stall_s": 9}).mission
    assert call(node, GetParameters, "get_parameters", names=["mission.stall_s"]).values[0].integer_value == 9


def test_diagnostics_give_each_lidars_rate_and_age_and_the_gates_cause(context, keep):
    (node, _), reports = node_of("safety", context, keep), []
    base = keep(CourierNode("base", PROFILE, (Scan, Odometry), context=context))
    node.create_subscription(DiagnosticArray, "diagnostics", reports.append, RELIABLE)

    def values():
        base.publish(Scan(time.time() - 0.1, -2.3, 0.01, 0.05, 20.0, np.full(460, 3.0), frame="rear_laser"))
        node.spin_until(bool, 0.1)
        return {pair.key: pair.value for pair in reports[-1].status[0].values} if reports else {}

    assert node.spin_until(lambda: float(values().get("rear/scan rate (Hz)", 0)) > 1, PATIENCE_S)
    found = values()
    assert (found["scan age (s)"], found["cause"]) == ("never heard", "odometry")
    assert float(found["rear/scan age (s)"]) >= 0.1 and "Hz" not in problems_in(reports[-1])["safety"]


def test_a_view_is_drawn_only_while_someone_subscribes(context, keep, monkeypatch):
    (node, gate), drawn, heard = node_of("safety", context, keep), [], []
    monkeypatch.setattr(type(gate), "swept_outlines", property(lambda _: drawn.append(1) or np.empty((0, 4, 2))))
    node.publish(SafetyState(0.0, SafetyMode.CLEAR, "", "", 1.0))
    assert not drawn
    node.create_subscription(VIEWS[1].ros_type, "safety_field", heard.append, RELIABLE)
    assert node.spin_until(lambda: heard, PATIENCE_S) and drawn


def test_the_field_and_the_trajectory_lie_where_the_robot_is_going():
    with start_run((-4, -4, 20, 4), Pose(), robot="trolley") as run:
        drive_to(run, 15, 0, limit_s=4)
        gate, controller, (x, _, _), v = (
            run.stack.gate,
            run.stack.stages["controller"],
            run.robot.state.pose,
            run.robot.state.twist.v,
        )
    field = shapely.Polygon([(p.x, p.y) for p in DRAW["safety_field"](gate, run.log.safety, PROFILE).polygon.points])
    stop_m = v * PROFILE.envelope.max_delay_s + v**2 / (2 * PROFILE.envelope.braking_mps2)
    assert v > 1 and (field.bounds[0], field.bounds[2]) == pytest.approx((x - 0.74, x + 0.24 + stop_m + 0.1), abs=0.12)
    path = DRAW["local_plan"](controller, NavCommand(0.0, Twist()), PROFILE)
    assert path.poses[-1].pose.position.x == pytest.approx(x + 2.8 * v, abs=0.4)


def test_people_are_shown_with_their_courses():
    people = People(5.0, np.array([7]), np.array([[1.0, 2.0]]), np.array([[0.0, -1.0]]), np.zeros(1), np.zeros(1))
    _, course, body = DRAW["people_markers"](None, people, PROFILE).markers
    assert (body.id, body.pose.position.x, course.points[1].y) == (7, 1.0, pytest.approx(-0.8))


def test_foxgloves_layout_shows_every_view_and_only_topics_that_exist():
    layout = json.loads((share() / "config" / "foxglove.json").read_text())["configById"]["3D!courier"]
    shown = {name[1:] for name in layout["topics"]}
    assert set(DRAW) <= shown <= {*DRAW, *(topic.name for each in topics(PROFILE).values() for topic in each)}


def test_a_urdf_is_heard_from_a_running_robot(context, keep):
    publisher = keep(CourierNode("robot_state_publisher", PROFILE, context=context, namespace="cart"))
    publisher.create_publisher(String, TOPIC, LATCHED).publish(String(data="<robot/>"))
    assert published_description(context.get_domain_id(), "cart", network=False) == "<robot/>"
