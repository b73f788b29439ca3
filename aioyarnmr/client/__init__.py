"""What users hold: `Cluster` and `Job`."""
