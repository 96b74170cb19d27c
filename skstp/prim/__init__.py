"""Section 4 of Oneata et al.: pair features, the merge classifier, and the randomized Prim sampler."""
