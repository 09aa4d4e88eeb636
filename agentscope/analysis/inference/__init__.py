"""Inferring what the steps did, for a run of which nothing but the transcript is known."""
