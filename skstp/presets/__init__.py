"""The shipped pipelines: their settings, their weights, and how to refit them."""
