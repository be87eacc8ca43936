"""Run the examples of the README and of every page in docs/, and check their links.

A page's blocks run in turn, in one namespace and an empty folder. Files that they name come from
an earlier block or from docs_files.py. `<!-- untested -->` before a block keeps it from running.

- A `text` block straight after a `python` block is what that must print. `...` is anything.
- Every `bouton` line of an `sh` block is parsed. It also runs, if its files are there and it is
  quick and needs no cluster.
"""

import doctest
import re
import shlex
import sys
import warnings
from pathlib import Path

import pytest
from cyclopts import CycloptsError
from docs_files import supply

from bouton.cli.main import app, main
from bouton.core.notices import BoutonWarning

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"(?P<skipped><!-- untested -->\s*)?^```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\s*^```text\n(?P<output>.*?)^```$)?",
    re.DOTALL | re.MULTILINE,
)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]
FENCED = re.compile(r"^```.*?^```$", re.DOTALL | re.MULTILINE)


def run_python(block, page, line, namespace, capsys):
    for name in re.findall(r'"([\w.-]+\.[a-z]+)"', block["code"]):
        supply(name)
    capsys.readouterr()
    # Blank lines in front make a traceback name the page's own line.
    exec(compile("\n" * line + block["code"], str(page), "exec"), namespace)
    printed, shown = capsys.readouterr().out, block["output"]
    loosely = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert shown is None or doctest.OutputChecker().check_output(shown, printed, loosely), (
        f"The block at line {line} of {page.name} printed:\n{printed}"
    )


def run_commands(block, page, capsys):
    for command in re.findall(r"^bouton (.*)", block["code"].replace("\\\n", ""), re.MULTILINE):
        words, place = shlex.split(command, comments=True), f"`bouton {command}` in {page.name}"
        try:
            _, given, _ = app.parse_args(words, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            raise AssertionError(f"{place} is refused: {error}") from None
        # The demos have tests of their own, and `tune` takes all the time that it is given.
        if block["skipped"] or words[0] in ("demo", "tune") or given.kwargs.get("cluster"):
            continue
        if all(supply(name) for name in given.args if name):
            assert main(words) == 0, f"{place} failed:\n{capsys.readouterr().err}"


def run_page(page, capsys):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "docs"}
    with warnings.catch_warnings(action="ignore", category=BoutonWarning):
        for block in BLOCK.finditer(text):
            if block["language"] == "sh":
                run_commands(block, page, capsys)
            elif not block["skipped"]:
                run_python(block, page, text.count("\n", 0, block.start("code")), namespace, capsys)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each link within the project, as a file and the name of a heading."""
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", re.sub(r"`.*?`", "", prose(page))):
        yield (page.parent / path).resolve() if path else page, anchor


COURSE = [file for file, _ in links(ROOT / "docs" / "tour.md") if file.parent.name == "course"]


def broken_links(page):
    return [
        f"{file.name}#{anchor}".rstrip("#")
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.fixture
def folder(tmp_path, monkeypatch, few_frames, fewer_synthetic_rows):
    import matplotlib

    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_pages_examples_run_and_print_what_the_page_shows(page, folder, capsys):
    if page.name == "onnx.md":
        pytest.importorskip("onnxruntime")
    run_page(page, capsys)


def test_every_link_leads_somewhere():
    assert {page.name: broken for page in PAGES if (broken := broken_links(page))} == {}


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} - set(COURSE) == set()


def test_the_course_explains_each_term_before_it_uses_it():
    """A term is bold where it is explained. Headings and links may name what is to come."""
    text = re.sub(r"`.*?`|\[.*?\]\(.*?\)|(?m:^#.*)", "", "\n".join(map(prose, COURSE)))
    text = " ".join(text.lower().split())
    terms = list(re.finditer(r"\*\*(.+?)\*\*", text))
    assert len(terms) > 50
    assert [t[1] for t in terms if re.search(rf"\b{t[1]}s?\b", text[: t.start()])] == []


def test_each_page_of_the_course_ends_with_two_things_to_try():
    for page in COURSE:
        ending = prose(page).rpartition("\n## ")[2]
        assert ending.startswith("Things to try")
        assert re.findall(r"^(\d)\. ", ending, re.MULTILINE) == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n", r"line 1 of page\.md printed:\s+2"),
        ("```sh\nbouton train absent.csv --tarjet price\n```\n", "is refused: .*--tarjet"),
        ("```sh\nbouton train houses.csv \\\n  --target prize\n```\n", r"failed:\s+Error.*prize"),
    ],
)
def test_a_wrong_example_fails(text, complaint, folder, capsys):
    (page := folder / "page.md").write_text(text)
    with pytest.raises(AssertionError, match=complaint):
        run_page(page, capsys)


def test_a_wrong_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n[1](#a-b-c) [2](page.md#d) ![3](e.png) [4](https://example.org)\n")
    assert broken_links(page) == ["page.md#d", "e.png"]
