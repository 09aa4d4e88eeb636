"""The viewer. Nothing outside this package imports Textual."""
