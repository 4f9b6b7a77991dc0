"""What users test with: the stop rig, and stand-ins for real bases."""
