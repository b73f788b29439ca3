"""From a job's definition to its configuration, splits and staged files."""
