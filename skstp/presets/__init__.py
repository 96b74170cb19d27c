"""The shipped pipelines, and the functions that run them."""
