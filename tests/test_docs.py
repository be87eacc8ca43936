"""Run the Python blocks of each page that opts in with the line `<!-- tested -->`.

A page's blocks run in turn, in one namespace and an empty folder. A `text` block straight after
one is what it must print, where `...` stands for anything. `<!-- untested -->` skips a block.
"""

import doctest
import re
import sys
import warnings
from pathlib import Path

import pytest

from bouton.core.notices import BoutonWarning

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TESTED = [page for page in PAGES if "<!-- tested -->" in page.read_text(encoding="utf-8")]
BLOCK = re.compile(
    r"(?P<skipped><!-- untested -->\s*)?^```python\n(?P<code>.*?)^```\n"
    r"(?:\s*^```text\n(?P<output>.*?)^```$)?",
    re.DOTALL | re.MULTILINE,
)


def run_page(page, capsys):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "docs"}
    blocks = [block for block in BLOCK.finditer(text) if not block["skipped"]]
    assert blocks, f"{page.name} has no Python to run"
    for block in blocks:
        # Blank lines in front make a traceback name the page's own line.
        line = text.count("\n", 0, block.start("code"))
        with warnings.catch_warnings(action="ignore", category=BoutonWarning):
            exec(compile("\n" * line + block["code"], str(page), "exec"), namespace)
        printed, shown = capsys.readouterr().out, block["output"]
        loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert shown is None or doctest.OutputChecker().check_output(shown, printed, loosely), (
            f"The block at line {line} of {page.name} printed:\n{printed}"
        )


@pytest.mark.parametrize("page", TESTED, ids=lambda page: page.name)
def test_a_pages_code_runs_and_prints_what_the_page_shows(page, tmp_path, monkeypatch, capsys):
    import matplotlib

    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    run_page(page, capsys)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def test_a_page_that_shows_the_wrong_output_fails(tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n")
    with pytest.raises(AssertionError, match=r"line 1 of page\.md printed:\s+2"):
        run_page(page, capsys)
