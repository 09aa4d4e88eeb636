"""What the viewer reads from a recording. Nothing here imports Textual."""
