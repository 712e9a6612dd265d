"""Checking, confining and exporting the source of a policy."""
