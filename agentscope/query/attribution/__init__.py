"""The queries that attribution runs before any link is stored."""
