"""Learned controllers and their environments. Only the modules that learn import PyTorch."""
