"""Parsing and matching of shell scripts, command lines, paths and hosts. Nothing here reads a recording."""
