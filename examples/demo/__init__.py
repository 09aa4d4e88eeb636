"""Records the example agent at work in a scratch project, and shows the result."""
