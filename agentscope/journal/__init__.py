"""The append-only file between a recorder and the database."""
