"""The DuckDB file: its schema, how it is filled from a journal, and how it is opened safely."""
