"""The typed model of a run. Nothing here reads or writes anything."""
