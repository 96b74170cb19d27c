"""Videos of any length: cuts, windows, linking, and the functions that run a pipeline over them."""
