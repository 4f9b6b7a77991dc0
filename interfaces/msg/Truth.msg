# The simulator's own state, for scoring and display. No stage subscribes to it.
std_msgs/Header header
float64[3] pose             # x, y (m), yaw (rad)
float64[2] twist            # m/s, rad/s
float64 clearance           # from the body to the nearest fixed thing (m)
float64 energy              # used so far (Wh)
uint32 contacts             # so far
uint32 at_fault_contacts
int32[] people_ids
float64[] people_positions  # x, y pairs (m)
int32 level
float64[] vehicles          # rows of x, y (m), yaw (rad), length and width (m)
uint32 falls                # so far. Each is an at-fault contact too
