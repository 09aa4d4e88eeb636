"""What a run did and what its user asked for, as rules and claim checks read it.

`run_model.py` is the base, and `run_facts.py` lists every fact. Each other module derives its facts from the
base model and from the facts that it is passed.
"""
