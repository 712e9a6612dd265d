"""The built-in proposer, which composes policies from terms and needs no model."""
