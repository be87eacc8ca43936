"""How long work tells whoever waits for it how far it has come."""

from collections.abc import Callable
from typing import TypeAlias

# Called now and then, on the caller's thread, with the share that is done: from 0 to 1.
Progress: TypeAlias = Callable[[float], None]
