# How far the current job has come. The recipient's code is never part of it.
builtin_interfaces/Time stamp
uint32 job         # counts jobs; 0 before the first
string phase       # idle, to_pickup, loading, to_dropoff, awaiting_code, returning, unloading, to_charger, charging,
                   # to_goal, done or failed
bool paused        # by an emergency stop, until resumed
string failure     # a fixed word for programs, such as no_path
string reason      # why it failed, or why it is not moving
float64 remaining  # m
uint32 recoveries
float64 taken_over # s of this job for which an operator has had the robot
bool returned      # the job failed, and its parcel is back with the sender
string waiting_at  # the crossing, door or lift that it stands at
bool needs_assist  # it will not take that crossing until its name is sent on go_ahead
uint32 assists     # the go-aheads that this job has been given
string[] places    # of a delivery that was ordered from this robot: the pickup, or "" for where it stood, any on the way,
                   # and the drop-off
