"""The safety gate: the only stage that commands the base. It needs no map, plan or position."""
