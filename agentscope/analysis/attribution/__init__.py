"""Attribution: finding whether each process and event belongs to a step, to the agent, or to neither."""
