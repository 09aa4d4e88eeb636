"""Facts about agents, tools and Linux, kept as data apart from the logic that uses them."""
