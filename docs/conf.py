"""Sphinx's settings for the manual's site, which `./dev site` builds.

The site's source is the whole repository, so a relative link means the same there as on the site.
The pages are plain Markdown, and the README's tables of pages are the navigation.
"""

import posixpath
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

project = html_title = "bouton"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/course/*.md"]
exclude_patterns = [".*"]  # Do not even walk the virtual environments.
extensions = ["myst_parser"]
myst_heading_anchors = 4
smartquotes = False  # It would turn an option's two hyphens into a dash.

html_theme = "pydata_sphinx_theme"
html_theme_options = {
    "navbar_center": [],
    "article_header_start": [],
    "secondary_sidebar_items": ["page-toc"],
    "footer_start": [],
    "show_toc_level": 2,
    "search_as_you_type": True,
}
html_context = {"default_mode": "auto"}
templates_path = ["theme"]
html_sidebars = {"**": ["navigation.html"]}
html_static_path = ["theme/manual.css"]
html_css_files = ["manual.css"]
html_copy_source = html_use_index = False


def listed(text, folder=""):
    """The title, with any number, and the path of the page that each row of a table begins with."""
    for number, title, path in re.findall(r"(?m)^\| (\d+\. )?\[(.+?)\]\((\S+\.md)\)", text):
        yield number + title, posixpath.join(folder, path)


def toctree(part, text):
    pages = list(listed(text))
    if part == "Course":
        pages += listed((ROOT / "docs" / "tour.md").read_text(encoding="utf-8"), "docs")
    entries = "".join(f"{title} <{path}>\n" for title, path in pages)
    return f"\n```{{toctree}}\n:hidden:\n:caption: {part}\n\n{entries}```\n"


def add_navigation(app, name, source):
    if name == root_doc:
        parts = re.findall(r"^### (.*)\n((?:(?!#).*\n)+)", source[0], re.MULTILINE)
        source[0] += "".join(toctree(*part) for part in parts)


def add_index(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("build-finished", add_index)
