"""Turning agents' logs and model traffic into steps.

`reading` reads a whole file, `tail` a growing one, and `exchanges` captured traffic. The readers in `formats`
parse records into `messages`, and a `conversation` makes the steps.
"""
