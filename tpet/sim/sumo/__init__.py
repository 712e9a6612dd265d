"""SUMO as a simulator, through libsumo."""
