"""The SQL drawer."""
