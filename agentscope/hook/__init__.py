"""The stop hook, which tells an agent that is about to stop what the record holds against it."""
