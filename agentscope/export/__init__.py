"""Recordings in other shapes: JSON Lines, Parquet, OTLP, and a copy that is fit to publish."""
