"""Documentation that others wrote, from their source distributions, set up as MkDocs sites.

Each function returns the project's folder, whose `base.yml` a mkdocs.yml can inherit from.
Build it there with `python -m mkdocs`, so that the project's own modules are found.
"""

import re
import subprocess
import sys
import tarfile
from pathlib import Path

MKDOCSTRINGS_CONFIG = """
site_name: mkdocstrings
site_url: https://mkdocstrings.github.io/
theme: {name: material, font: false}
exclude_docs: credits.md
validation: {links: {not_found: info, anchors: info}}
plugins:
  search: {}
  mkdocstrings:
    handlers:
      python:
        paths: [src]
        options:
          filters: public
          parameter_headings: true
          separate_signature: true
          show_root_heading: true
          show_signature_annotations: true
          signature_crossrefs: true
          summary: true
markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - toc: {permalink: true}
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.inlinehilite
  - pymdownx.keys
  - pymdownx.snippets
  - pymdownx.superfences
  - pymdownx.tabbed: {alternate_style: true}
  - pymdownx.tasklist
"""

PYTHON_MARKDOWN_CONFIG = """
site_name: Python-Markdown
site_url: https://python-markdown.github.io/
theme: readthedocs
use_directory_urls: false
plugins: {search: {}}
markdown_extensions: [admonition, codehilite, extra, smarty, {toc: {permalink: true}}]
"""


def pymdown_extensions(parent: Path) -> Path:
    """50 pages that use every extension, without the few files that the distribution lacks."""
    folder = _unpack("pymdown-extensions", "14.1", parent)
    config = (folder / "zensical.yml").read_text(encoding="utf-8")
    config = re.sub(r"(?m)^(theme|extra_css|extra_javascript):\n( .*\n|\n)+", "", config)
    config = re.sub(r"(?m)^  - tools\.collapse_code:\n(    .*\n)+", "", config)
    config += "\ntheme: {name: material, font: false}\nplugins: {search: {}}\n"
    (folder / "base.yml").write_text(config, encoding="utf-8")
    (folder / "SECURITY.md").touch()
    for page in (folder / "docs").rglob("*.md"):
        page.write_bytes(re.sub(rb"(?m)^icon: lucide/.*", b"icon: material/book", page.read_bytes()))
    return folder


def mkdocstrings(parent: Path) -> Path:
    """11 pages, one of them a long API reference."""
    folder = _unpack("mkdocstrings", "1.0.8", parent)
    (folder / "base.yml").write_text(MKDOCSTRINGS_CONFIG, encoding="utf-8")
    return folder


def mkdocs(parent: Path) -> Path:
    """The largest site in MkDocs' distribution, which lacks the manual: nested pages with images."""
    folder = _unpack("mkdocs", "1.6.1", parent) / "mkdocs/tests/integration/subpages"
    config = "site_name: My Docs\nsite_url: https://www.mkdocs.org/\nplugins: {search: {}}\n"
    (folder / "base.yml").write_text(config, encoding="utf-8")
    return folder


def python_markdown(parent: Path) -> Path:
    """Python-Markdown's manual, which uses no extension but its own."""
    folder = _unpack("markdown", "3.11.5", parent)
    (folder / "base.yml").write_text(PYTHON_MARKDOWN_CONFIG, encoding="utf-8")
    return folder


def _unpack(name: str, version: str, parent: Path) -> Path:
    download = ["download", "--quiet", "--no-deps", "--no-binary", name, "--dest", str(parent)]
    subprocess.run([sys.executable, "-m", "pip", *download, f"{name}=={version}"], check=True)
    stem = f"{name.replace('-', '_')}-{version}"
    with tarfile.open(parent / f"{stem}.tar.gz") as archive:
        archive.extractall(parent, filter="data")
    return parent / stem
