"""What a run did, and what its user asked for, in the terms that the rules about risk share."""
