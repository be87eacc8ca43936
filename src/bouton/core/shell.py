"""Quote a command so that it can be pasted: into a POSIX shell, or into cmd.exe and PowerShell."""

import re
import shlex
import sys
from collections.abc import Sequence

_BARE = re.compile(r"--?[a-z][a-z-]*|[\w./\\][\w./\\:=+~-]*")
# What one of the two shells does not take literally between double quotes.
_SPECIAL = re.compile(r'[$`"\u201c-\u201e]|\\\Z|%\w\w.*%')


def join(words: Sequence[str]) -> str:
    return join_for_windows(words) if sys.platform == "win32" else shlex.join(words)


def quote(word: str) -> str:
    """An argument that a message suggests. It always has quotes, to stand out from the sentence."""
    if sys.platform == "win32":
        return f'"{word}"' if _BARE.fullmatch(word) else _quoted_for_cmd(word)
    return quoted if (quoted := shlex.quote(word)) != word else f"'{word}'"


def join_for_windows(words: Sequence[str]) -> str:
    """One line for both shells or, where no spelling suits both, a line for each."""
    for_cmd = " ".join(map(_quoted_for_cmd, words))
    quoted = [word for word in words if not _BARE.fullmatch(word)]
    # PowerShell takes a quoted program for a string, unless & comes first.
    if _BARE.fullmatch(words[0]) and not any(map(_SPECIAL.search, quoted)):
        return for_cmd
    for_powershell = " ".join(map(_quoted_for_powershell, words))
    return f"\n  In cmd.exe:    {for_cmd}\n  In PowerShell: & {for_powershell}"


def _quoted_for_cmd(word: str) -> str:
    """`subprocess.list2cmdline` quotes for the program alone, and leaves & and > to the shell."""
    if _BARE.fullmatch(word):
        return word
    # The C runtime halves the backslashes before a quote.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # %NAME% is expanded even between quotes, but not once the name is quoted apart.
    return '"' + re.sub(r"%(\w{2,})(?=.*%)", r'%"\1"', word) + '"'


def _quoted_for_powershell(word: str) -> str:
    if _BARE.fullmatch(word):
        return word
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
