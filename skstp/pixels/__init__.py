"""The costly work on pixels: flow, superpixels, edges, geodesics and per-superpixel statistics."""
