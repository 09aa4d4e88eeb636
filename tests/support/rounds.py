"""How many examples the parsers' property tests try. Raise it for a thorough run."""

import os

ROUNDS = int(os.environ.get("AGENTSCOPE_TEST_ROUNDS", "120"))
