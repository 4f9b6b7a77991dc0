"""Routes: over the roadmap at the scale of the campus, and refined near the robot by A* or RRT*."""
