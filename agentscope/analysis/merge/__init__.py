"""The stages of `analysis.merge`."""
