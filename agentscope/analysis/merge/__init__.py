"""Merging a run's sources of steps (model traffic, logs, given files and marks) into one list."""
