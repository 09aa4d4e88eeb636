"""The queries of the rules, and the connections that a policy's own SQL runs on."""
