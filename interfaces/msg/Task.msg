# One stop for a robot of a fleet.
uint64 id          # a robot does each id once
string action      # pickup, dropoff, return, charge or park
Spot place
string order       # whose parcel
string code        # for a pickup: what will open the compartment at the drop-off
float64 weight     # kg
float64 charge     # for charge: up to this share of a full battery
float64[] via      # x, y pairs (m) to pass on the way
float64 open       # s for which it stands open there. With 0, as its own settings say
