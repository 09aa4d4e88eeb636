"""What the viewer knows about a recording and where the user is in it. No widgets here."""
