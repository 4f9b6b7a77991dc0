"""The operator's web page and its server. It knows nothing of ROS: `courier.ros.console_node` joins it to a graph."""
