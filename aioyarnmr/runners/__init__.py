"""What runs jobs: YARN, or this machine, behind one protocol."""
