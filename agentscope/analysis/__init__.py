"""Conclusions drawn from the evidence: merged steps, attribution, claims and findings."""
