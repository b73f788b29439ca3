"""Plain values: job definitions, ids, statuses and the servers' replies."""
