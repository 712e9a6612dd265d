"""What the manual's figures come from. Run those of speed on a quiet machine."""
