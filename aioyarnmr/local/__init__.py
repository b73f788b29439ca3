"""`LocalJobRunner`: jobs in subprocesses on this machine, with no Java."""
