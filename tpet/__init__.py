"""TPET evolves short, readable traffic-signal policies."""
