"""Parsing and matching of commands, program names, paths and hosts."""
