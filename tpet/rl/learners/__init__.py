"""A file for each method: a `build` that makes its algorithm, or a `DESIGN`."""
