"""Controllers, episodes, their metrics, and the workers that run them."""
