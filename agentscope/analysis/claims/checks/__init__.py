"""One check for each kind of claim. Each takes a context and a statement, and returns a `CheckResult`."""
