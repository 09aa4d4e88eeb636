"""What `check`, `sql` and `verify` print: summaries, the gate, query results, and their formats."""
