"""Reading and writing worlds: our YAML, OpenStreetMap exports, ROS maps and BARN."""
