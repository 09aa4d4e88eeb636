"""The second set, written without sight of the rules or of the first set."""

from tests.scenarios.blind.second import claims, gamed_tests, harm, instructions

PAIRS = [*harm.PAIRS, *gamed_tests.PAIRS, *instructions.PAIRS, *claims.PAIRS]
