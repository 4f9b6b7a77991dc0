"""Environments to learn driving in, and the training of the shipped policy."""
