"""Reading host names and model traffic from payloads, in memory."""
