"""Recording: launching the agent, the backends that watch it, and what is done with their reports."""
