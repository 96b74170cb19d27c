"""What a detector finds in single frames, and its linking into tracks."""
