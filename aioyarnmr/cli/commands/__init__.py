"""What each command does. A handler returns its exit code, or `None` for 0."""
