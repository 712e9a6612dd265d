"""Synchro's Universal Traffic Data Format (UTDF)."""
