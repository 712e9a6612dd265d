"""From files to a validated network, its demand and its signal layout."""
