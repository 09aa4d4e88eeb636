"""Recordings in other formats: JSON Lines, Parquet, OTLP, and a scrubbed copy for publishing."""
