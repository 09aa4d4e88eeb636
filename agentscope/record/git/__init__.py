"""Evidence of what git did to its refs. Repositories are only read, and no program is started."""
