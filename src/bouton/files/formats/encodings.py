"""Text encodings. chardet detects them, and everything after it works on UTF-8."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager

from bouton.core.errors import InputError
from bouton.core.notices import Notice, notice
from bouton.files.raw import LineWindow

_UTF8 = ("ascii", "utf-8", "utf-8-sig")
# With Cyrillic or East Asian encodings in the list, real Western files come out wrong.
_CANDIDATES = [*_UTF8, "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
# Detection over all of a large file would take as long as Polars needs to read it.
_DETECTION_BYTES = 2**23
_CELL_BOUNDARY = re.compile(r'[,;|"\t\r\n]')


def to_utf8(
    data: bytes, name: str, declared: str | None, window: LineWindow
) -> tuple[bytes, list[Notice]]:
    """UTF-8 passes through unchecked, for speed. Whoever parses it finds any invalid bytes."""
    encoding, notices = declared or _detect(data), []
    try:
        if encoding and (codec := codecs.lookup(encoding).name) not in _UTF8:
            with decoding_errors(name, encoding, window):
                data = (text := data.decode(codec)).encode()
            if codec == "cp1252" and not declared:
                notices.append(_cp1252_notice(name, text))
    except LookupError as error:
        raise InputError(f"--encoding {encoding} is unknown. Try utf-8 or cp1252.") from error
    if not encoding or b"\0" in data:
        raise InputError(
            f"{name} is not text, xlsx or Parquet, or it is damaged. "
            "If it is text, name its encoding with --encoding."
        )
    return data.removeprefix(codecs.BOM_UTF8), notices


def _detect(data: bytes) -> str | None:
    """From the first block that has more than ASCII in it."""
    if data.isascii() and b"\0" not in data[:_DETECTION_BYTES]:
        return "ascii"
    import chardet

    blocks = (data[at : at + _DETECTION_BYTES] for at in range(0, len(data), _DETECTION_BYTES))
    start = next(i for i, block in enumerate(blocks) if not block.isascii() or b"\0" in block)
    # With the rest of a letter that the block's end cuts in two.
    sample = data[start * _DETECTION_BYTES : (start + 1) * _DETECTION_BYTES + 3]
    return chardet.detect(sample, max_bytes=len(sample), include_encodings=_CANDIDATES)["encoding"]


@contextmanager
def decoding_errors(name: str, encoding: str, window: LineWindow) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        lines = getattr(error, "object", b"")[: getattr(error, "start", 0) + 1].splitlines()
        raise InputError(
            f"{name}, line {len(lines) + window.skipped}, is not valid {encoding}. "
            "Name its encoding with --encoding, such as cp1252 for Western European."
        ) from error


def _cp1252_notice(name: str, text: str) -> Notice:
    """It quotes the first cell that is not ASCII, which looks wrong if the encoding is."""
    at = found.start() if (found := re.search(r"[^\0-\x7f]", text)) else 0
    before, after = map(_CELL_BOUNDARY.split, (text[max(at - 20, 0) : at], text[at : at + 20]))
    return notice(
        "{table} is not UTF-8 and was read as Western European (cp1252), giving {first!r}. "
        "If that looks wrong, use --encoding.",
        table=name,
        first=before[-1] + after[0],
    )
