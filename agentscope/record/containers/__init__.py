"""Following the run into containers: the requests to an engine, its runtimes, and the files inside."""
