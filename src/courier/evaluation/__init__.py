"""Running episodes, judging them against the truth, and reporting on them."""
