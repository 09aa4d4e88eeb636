"""Scenarios restated from public bug reports by readers who had not seen the rules. One module is one set."""
