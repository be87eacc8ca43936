"""What every command shows: results on standard output, progress and notices on standard error.

Control characters are escaped and Rich's markup is off, so text from users' files stays text.
"""

import json
import logging
import os
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Any

from rich.console import Console
from rich.table import Table

from bouton.core import shell
from bouton.core.notices import BoutonWarning, logger
from bouton.core.progress import Progress


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Nobody is reading any more, but there may still be files to write.
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


_out, _err = (
    _Console(stderr=err, markup=False, emoji=False, highlight=False) for err in (False, True)
)


def _escaped(text: object) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], str(text))


def show(text: str = "", style: str | None = None) -> None:
    """Print a line of the result."""
    _out.print(_escaped(text), style=style, soft_wrap=True)


def show_paragraph(text: str, style: str | None = None) -> None:
    """Print prose, indented and wrapped to a width that is easy to read."""
    for line in textwrap.wrap(text, min(_out.width, 100) - 2, break_on_hyphens=False):
        show(f"  {line}", style)


def tell(text: str, style: str | None = None) -> None:
    """Print a line that is not the result."""
    _err.print(_escaped(text), style=style, soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "") -> None:
    """`align` has an l or an r for each column; the default is left."""
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="dim", show_header=any(header))
    for title, side in zip(header, align.ljust(len(header)), strict=True):
        table.add_column(
            _escaped(title), justify="right" if side == "r" else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(_escaped, row))
    _out.print(table)


def command_line(*words: object) -> str:
    """A command, quoted for a shell."""
    return shell.join(["bouton", *map(str, words)])


def as_json(record: Any, **more: Any) -> str:
    facts = asdict(record) if is_dataclass(record) and not isinstance(record, type) else record
    # JSON has no NaN or infinity, so a second pass turns those into null.
    plain = json.loads(
        json.dumps({**facts, **more}, default=_jsonable), parse_constant=lambda _: None
    )
    return json.dumps(plain, indent=2)


def _jsonable(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), style="dim")


@contextmanager
def notices(quiet: bool) -> Iterator[None]:
    """Print notices, unless `quiet`, and warnings, which always matter, as plain lines."""
    handler = logging.NullHandler() if quiet else _NoticeHandler()
    # A demo runs commands inside its own notices, and each is still printed once.
    outer, logger.handlers = logger.handlers, [handler]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", BoutonWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}", "yellow")
            yield
    finally:
        logger.handlers = outer


@contextmanager
def progress_bar(doing: str, quiet: bool) -> Iterator[Progress | None]:
    if quiet or not _err.is_terminal:
        yield None
        return
    from rich.progress import Progress as Bar

    with Bar(console=_err, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done: bar.update(task, total=1, completed=done)
