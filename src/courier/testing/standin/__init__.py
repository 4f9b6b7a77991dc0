"""Stand-ins for real bases: PyBullet on wall time, behind the interface that each robot's maker publishes."""
