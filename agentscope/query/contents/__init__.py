"""Queries for the versions of files."""
