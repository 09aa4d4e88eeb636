"""Which processes ran tests, how those went, and what that means for a claim."""
