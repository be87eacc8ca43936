"""JSON Lines, or one JSON list of objects."""

import json
import re
from dataclasses import replace
from typing import Any

import polars as pl

from bouton.core.errors import InputError
from bouton.files.formats.frames import read_frame
from bouton.files.raw import RawTable, locate

_START = re.compile(rb'\s*(\[\s*)?\{\s*"')
_SUFFIX = re.compile(r"(?i)\.(json|jsonl|ndjson)(\.gz)?$")


def is_json(data: bytes, name: str) -> bool:
    return bool(_START.match(data) or _SUFFIX.search(name))


def read_json(data: bytes, name: str) -> RawTable:
    if is_list := data.lstrip().startswith(b"["):
        records = dict(enumerate(_parse(data, name, 1), 1))
    else:
        lines = enumerate(data.splitlines(), 1)
        records = {line: _parse(text, name, line) for line, text in lines if text.strip()}
    for number, record in records.items():
        if not isinstance(record, dict):
            place = f"{'item' if is_list else 'line'} {number}"
            raise InputError(f'{name}, {place}, must be an object, like {{"age": 40}}.')
    table = read_frame(list(records.values()), name)
    return table if is_list else replace(table, locations=locate("line", pl.Series(list(records))))


def _parse(text: bytes, name: str, first_line: int) -> Any:
    try:
        return json.loads(text.decode())
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name}, line {first_line + getattr(error, 'lineno', 1) - 1}, is not valid JSON. "
            "Each line must be one whole object, or the file one list of objects."
        ) from error
