"""Finds in the diffs what makes tests pass without making the code right."""
