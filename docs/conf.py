"""Sphinx's settings. The build needs no network."""

import re

import skstp

project = "skstp"
release = skstp.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc", "sphinx_gallery.gen_gallery"]

default_role = "py:obj"
myst_enable_extensions = ["deflist"]
myst_heading_anchors = 3

# scikit-learn generates those methods, and documents them itself.
autodoc_default_options = {"members": True, "exclude-members": "set_fit_request, set_score_request"}
autodoc_typehints = "none"  # the docstrings give the types, with the shapes
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "download_all_examples": False,
    "write_computation_times": False,
    "within_subsection_order": "FileNameSortKey",
}

html_theme = "furo"
html_title = f"skstp {release}"
html_show_copyright = False


def unnumber_references(app, kind, name, member, options, lines):
    """Sphinx parses a summary line on its own, where a mark such as ``[1]_`` cannot find its reference."""
    lines[:] = [re.sub(r"^\.\. \[\d+\] | \[\d+\]_", "", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", unnumber_references, priority=100)  # ahead of numpydoc
