"""What this machine can do, found out by trying where possible, and the fix for what it cannot."""
