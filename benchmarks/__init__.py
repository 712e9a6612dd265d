"""Speed measurements. Run them on a quiet machine with `python -m benchmarks`."""
