"""From supervoxels to ranked tubes (Oneata et al., section 4, and what we add to it)."""
