"""Turn a Synchro file, or a map with counts, into an ordinary SUMO scenario."""
