"""Tracking by detection in the foreground of a still camera."""
