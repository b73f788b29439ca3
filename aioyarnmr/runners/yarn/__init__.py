"""Jobs on YARN."""
