"""From a message to its checkable statements: layout, then words, then clauses, then what they assert."""
