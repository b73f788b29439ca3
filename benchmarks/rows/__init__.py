"""The groups of measurements. Each module's `measure(bench)` yields its rows."""
