"""Whose each process and event is: a step's, the agent's, or nobody's."""
