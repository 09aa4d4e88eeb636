"""The main screen, the list of recordings, and the dialogs."""
