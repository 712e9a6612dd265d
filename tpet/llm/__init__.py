"""Asking a language model: providers, retries, budget, prompts and the reading of replies."""
