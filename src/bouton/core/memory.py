"""How much memory this process may still take. psutil knows the machine's, not a container's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# By controller, for cgroups v2 and v1: the limit, the usage, and the cache that can be reclaimed.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def available_memory(root: Path = Path("/")) -> int:
    return min([psutil.virtual_memory().available, *_cgroup_headroom(root)])


def _cgroup_headroom(root: Path) -> Iterator[int]:
    """Under the limit of the process's group, and of each group above it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit, usage, reclaimable = _CGROUP_NAMES[controller]
        own = PurePosixPath(path.lstrip("/"))
        for group in own, *own.parents:
            folder = root / "sys/fs/cgroup" / controller / group
            # A container sees only its own group, as the top one. No limit is written "max".
            with suppress(OSError, ValueError):
                free = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield max(free + int(counts.get(reclaimable, 0)), 0)
