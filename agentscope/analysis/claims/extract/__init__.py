"""Finding the checkable statements in an agent's message.

`message` is the entry point. It cuts the text into `sentences` of tagged `words`, and those into `clauses`.
`actions` and `outcomes` turn clauses into statements, and `details` fills in their remaining fields.
"""
