"""aioyarnmr beside its peers, on one sandbox. `scripts/benchmark` runs it."""
