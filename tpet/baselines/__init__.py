"""The baselines that are tuned: a fixed plan, actuated control, and the rules' intervals."""
