"""From a graph of superpixels to a hierarchy of supervoxels (Oneata et al., section 3)."""
