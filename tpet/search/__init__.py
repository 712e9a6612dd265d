"""The nested evolution of task descriptions and policy code."""
