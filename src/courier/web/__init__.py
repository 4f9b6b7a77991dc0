"""One server for the robot's page, the fleet's page and the HTTP API, and the MCP tools. It knows nothing of ROS."""
