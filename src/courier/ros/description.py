"""Hearing the URDF that a running robot publishes."""

from std_msgs.msg import String

from courier.core.errors import RunError
from courier.core.profile import load_profile
from courier.ros.client import joined
from courier.ros.domains import robot_domain
from courier.ros.nodes.base import CourierNode
from courier.ros.topics import LATCHED

TOPIC, LISTEN_S = "robot_description", 8.0


def published_description(domain: int | None, namespace: str, network: bool) -> str:
    heard: list[String] = []
    with joined(domain := robot_domain(domain), network) as context:
        node = CourierNode("profile_import", load_profile().changed(ros={"namespace": namespace}), context=context)
        subscription = node.create_subscription(String, TOPIC, heard.append, LATCHED)
        if not node.spin_until(lambda: heard, LISTEN_S):
            others = [
                name
                for name, _ in node.get_topic_names_and_types()
                if name.endswith(TOPIC) and node.count_publishers(name)
            ]
            hint = (
                f"There is {others[0]}: give its --namespace."
                if others
                else "If the robot is another computer, give --network."
            )
            raise RunError(f"Nothing has published {subscription.topic_name} in ROS domain {domain}. {hint}")
    return heard[0].data
