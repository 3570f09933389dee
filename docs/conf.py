"""Sphinx's settings. Build the site with `sphinx-build -W docs site`."""

import sys
from importlib import metadata
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "scripts"))

project, release = "Dualform", metadata.version("dualform")
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "site_parts"]

myst_heading_anchors = 3
default_role = "literal"  # A docstring's `name` is code.
highlight_language = "text"
smartquotes = False  # They would turn the two hyphens of a flag into a dash.

autodoc_typehints = "none"  # The docstrings give the types, in a user's words.
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"Dualform {release}"
html_copy_source = html_show_copyright = False
