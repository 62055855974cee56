"""Sphinx configuration. Build with ``sphinx-build -W -b html docs docs/_build/html``."""

import logging
import os
import re

from jupyter_client import KernelManager

project = "bayesmeasure"

extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build", "**/.ipynb_checkpoints"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

# Every notebook runs in each build, so the manual cannot show an answer that the library does not give.
nb_execution_mode = "force"
nb_execution_raise_on_error = True
nb_execution_show_tb = True
nb_execution_timeout = 180
nb_output_stderr = "error"
# A progress bar goes to stderr, and would fail the build on a slow machine. Delay it past any cell's end.
os.environ["TQDM_DELAY"] = str(nb_execution_timeout)
# Each kernel would warn that it is not encrypted, and announce that it has started.
if hasattr(KernelManager, "transport_encryption"):
    KernelManager.transport_encryption.default_value = "auto"
logging.getLogger("traitlets").setLevel(logging.WARNING)
nb_render_markdown_format = "myst"
nb_code_prompt_show = "Show the solution"
nb_code_prompt_hide = "Hide the solution"

default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autosummary_generate = False
numpydoc_show_class_members = False
numpydoc_attributes_as_param_list = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "bayesmeasure"
html_static_path = ["_static"]
html_css_files = ["notebooks.css"]
html_show_copyright = False
# A formula in a sentence stays in one piece.
mathjax4_config = {"output": {"linebreaks": {"inline": False}}}


def _escape_bars(app, what, name, obj, options, lines):
    """In a docstring a bar is mathematics, as in |f| ≤ g, and never the start of a substitution."""
    is_example = False
    for i, line in enumerate(lines):
        is_example = line.lstrip().startswith(">>>") or (is_example and bool(line.strip()))
        if not is_example:
            lines[i] = re.sub(r"(``.*?``)|(?<![^\s(])\|(?=\S)", lambda found: found[1] or r"\|", line)


def _hide_markers(app, what, name, obj, options, signature, returns):
    """A default that only marks an argument as left out is shown as dots."""
    return signature and signature.replace("<object object>", "..."), returns


def setup(app):
    app.connect("autodoc-process-signature", _hide_markers)
    app.connect("autodoc-process-docstring", _escape_bars, priority=400)
