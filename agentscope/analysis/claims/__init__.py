"""Finding what the agent claimed, and giving each claim a verdict from the kernel's account."""
