"""The server's side of the robot's page. `courier.ros.nodes.console` joins it to a graph."""
