"""The user's policy: its types, reading and checking it, and its SQL rules."""
