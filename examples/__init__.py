"""An example agent, a scripted model for it to talk to, and the demo that records the two."""
