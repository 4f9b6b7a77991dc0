# Open ground with nothing mapped on it, for a robot that has no map yet. It goes by its odometry and avoids what it sees.
format: 1
name: open
bounds: [-30, -30, 30, 30]

places:
  Start: [0, 0]
