"""The words that claims are made of, one module for each language."""
