"""The SQL that finding test runs and checking claims need."""
