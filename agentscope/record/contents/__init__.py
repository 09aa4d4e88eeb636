"""Recording what files held before and after each change."""
