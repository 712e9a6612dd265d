"""Credit assignment feedback: find a policy's mistakes, and measure what they cost."""
