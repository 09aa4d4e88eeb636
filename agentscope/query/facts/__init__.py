"""The queries from which `analysis.facts` builds its model of a run."""
