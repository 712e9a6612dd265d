"""A run's folder and its SQLite store."""
