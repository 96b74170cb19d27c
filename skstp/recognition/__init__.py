"""Features of whole tubes, from which a classifier can learn actions or classes."""
