"""OpenStreetMap exports: reading them, and turning what is drawn into a graph of ways."""
