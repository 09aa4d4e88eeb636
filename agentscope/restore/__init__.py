"""Putting files back as they were before a run or a step."""
