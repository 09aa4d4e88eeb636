"""What `check` and `sql` print: summaries, the gate, query results, and their formats."""
