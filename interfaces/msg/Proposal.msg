# What the policy would command from now on, for the MPC to weigh among its own samples.
builtin_interfaces/Time stamp
float64 step        # s, for which each command is held
float64[] commands  # v, w pairs (m/s, rad/s)
