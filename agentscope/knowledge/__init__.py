"""What agentscope knows about the world, as data, apart from the logic that uses it."""
