"""D3QN-LLM and its baselines. Only the modules that learn import PyTorch."""
