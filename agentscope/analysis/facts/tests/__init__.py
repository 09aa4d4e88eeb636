"""Finding the test runs of a recording: which processes executed tests, which tests, and with what result."""
