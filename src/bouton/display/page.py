"""One self-contained HTML page, or a notebook's view, from plain parts. All text is escaped.

Describing a page imports neither Matplotlib nor Jinja, so a command can print one at no cost.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from bouton.display.sizes import SIZE
from bouton.files.atomic import PathLike, atomic_write

if TYPE_CHECKING:
    from jinja2 import Environment
    from matplotlib.axes import Axes

_ACROSS, _TALLER, _MOST_FACTS = 2.08, 1.7, 6
# Half a row is about as wide as so many lines of a table are tall.
_LINES_A_WIDTH, _MOST_NARROW_COLUMNS = 16, 6


@dataclass(frozen=True)
class Facts:
    """The few figures to read first: each a name, a value and a remark, which may be empty."""

    items: Sequence[tuple[str, str, str]]

    @property
    def across(self) -> int:
        """How many stand in a row of a wide page, so that the rows are about equally full."""
        count = max(len(self.items), 1)
        return math.ceil(count / math.ceil(count / _MOST_FACTS))


@dataclass(frozen=True)
class PageTable:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    align: str = ""
    """An l or an r for each column; the default is left."""
    title: str = ""
    caption: str = ""
    wide: bool = False
    """Whether it takes the page's whole width, as one of many columns does."""


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    """A sentence on how to read it."""
    draw: Callable[["Axes"], object]
    size: tuple[float, float] | None = None
    """In inches, where the usual size does not suit."""
    text: str = ""
    """A drawing in characters, which the terminal shows in its place."""

    def svg(self, across: bool = False) -> str:
        """`across` a whole row it is drawn wider, and not enlarged, so its text keeps its size."""
        from bouton.display.style import as_svg

        width, height = self.size or SIZE
        size = width * (_ACROSS if across else 1), height
        return as_svg(self.draw, size, f"{self.title} {across}", taller=_TALLER if across else 1)


Block = str | Facts | PageTable | Picture
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    """Tables and pictures stand in pairs where there is room. One that is left fills its row."""


@dataclass(frozen=True)
class Page:
    title: str
    lead: str = ""
    sections: Sequence[Section] = ()
    """Those without blocks are left out."""
    warnings: Sequence[str] = ()

    def html(self) -> str:
        return templates().get_template("page.html").render(page=self)

    def fragment(self) -> str:
        """For `_repr_html_`. Its styles reach nothing else in the notebook."""
        return templates().get_template("body.html").render(page=self)

    def write(self, path: PathLike) -> None:
        # A file's name, as the system gave it, may hold bytes that do not decode.
        document = self.html().encode(errors="replace")
        with atomic_write(path) as stream:
            stream.write(document)

    _repr_html_ = fragment


class Reportable(ABC):
    """A result with a page, which is both its report and its view in a notebook."""

    @abstractmethod
    def page(self) -> Page: ...

    def report(self, path: PathLike) -> None:
        """Write the result, with its pictures, as one HTML page."""
        self.page().write(path)

    def _repr_html_(self) -> str:
        return self.page().fragment()


def notebook_view(*blocks: Block) -> str:
    """For `_repr_html_`: a page of these blocks alone."""
    return Page("", sections=[Section("", blocks)]).fragment()


def rows_of(blocks: Sequence[Block]) -> list[list[Block]]:
    """No row is half empty: two figures of about one height share it, or one block fills it."""
    rows: list[list[Block]] = []
    for block in blocks:
        heights = [_height(own) for own in (*rows[-1], block)] if rows else []
        if len(heights) == 2 and min(heights) and max(heights) <= 1.3 * min(heights) + 2:
            rows[-1].append(block)
        else:
            rows.append([block])
    return rows


def _height(block: Block) -> int:
    """In lines of a table; 0 for what needs a whole row."""
    if isinstance(block, PageTable):
        is_wide = block.wide or len(block.header) > _MOST_NARROW_COLUMNS
        return 0 if is_wide else len(block.rows) + 1
    if isinstance(block, Picture):
        width, height = block.size or SIZE
        return round(_LINES_A_WIDTH * height / width)
    return 0


@cache
def templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("bouton.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["rows"] = rows_of
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    environment.tests["facts"] = lambda block: isinstance(block, Facts)
    return environment
