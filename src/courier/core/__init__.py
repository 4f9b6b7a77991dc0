"""What every other folder stands on: geometry, motion, messages, the profile, settings, files and errors."""
