"""Settings for the manual, which builds with no network."""

from sk_halluc import __version__ as release  # noqa: F401

project = "sk-halluc"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "sphinx_gallery.gen_gallery"]
default_role = "literal"
html_show_copyright = False
html_theme_options = {"page_width": "1150px"}
autodoc_typehints = "none"
# scikit-learn writes these methods, and their docstrings link into its own manual.
_generated = "set_fit_request, set_predict_request, set_score_request, set_transform_request"
autodoc_default_options = {"members": True, "exclude-members": _generated}
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
}
