# On `heartbeat`, a node has finished its work for this instant, and the simulator paces its clock by that.
# On `stall`, the simulator gives the node no time at this instant.
builtin_interfaces/Time stamp
string node
