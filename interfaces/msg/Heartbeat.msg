# A node has finished its work for this instant. The simulator paces its clock by these.
builtin_interfaces/Time stamp
string node
