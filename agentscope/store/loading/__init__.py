"""Filling the evidence tables from a journal's entries."""
