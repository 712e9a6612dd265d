"""Scenarios in SUMO's format. Only `tools` needs SUMO itself."""
