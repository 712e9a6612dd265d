"""Between a simulator and a controller: loops, and the faults of any detector."""
