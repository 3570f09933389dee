"""How much memory a job may hold."""

import re
import sys
from pathlib import Path

import psutil

from dualform.errors import InputError
from dualform.text import option

MEGABYTE = 2**20
_UNITS = {"k": 2**10, "m": MEGABYTE, "g": 2**30, "t": 2**40}
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# A larger matrix takes longer to fill than the solvers take to make only the rows they need.
_DEFAULT_CEILING = 8 * 2**30


def default_budget() -> int:
    """Half of the free memory, in bytes, and at most 8 GB."""
    return min(free_memory() // 2, _DEFAULT_CEILING)


def granted(stated: int) -> int:
    """As much of a stated budget as the address space has room for, beside all else."""
    return min([stated, *(max(1, room * 3 // 4) for room in _address_headrooms())])


def budget_for(need: int, budget: int, setting: str, is_stated: bool, job: str) -> int:
    """The budget of a job that needs `need` bytes. Raise InputError if it cannot have them.

    The default budget grows to the need, if so much is free. A stated one does not.
    """
    if need <= budget or (not is_stated and need <= free_memory()):
        return max(budget, need)
    lack = f"{format_size(free_memory())} is free. Use"
    if is_stated and need <= free_memory():
        lack = f"the memory budget is {format_size(budget)}. Raise {option(setting)}, or use"
    raise InputError(
        f"{job} needs {format_size(need)} for its scores and machines, but {lack} fewer rows or "
        "classes."
    )


def free_memory() -> int:
    """Bytes that this process can still take: of the machine, its container and its own limits."""
    available = psutil.virtual_memory().available
    return max(0, min([available, *_container_headrooms(), *_address_headrooms()]))


def parse_size(text: str) -> int:
    """Read a size with its unit.

    >>> parse_size("1.5 GB") == parse_size("1536m") == 1536 * MEGABYTE
    True
    """
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+)\s*([kmgt])(?:i?b)?", text.strip().lower())
    if match is None or float(match[1]) == 0:
        raise InputError(f"Give the memory as a size with a unit, such as 4GB or 500MB: {text!r}")
    return int(float(match[1]) * _UNITS[match[2]])


def format_size(size: float) -> str:
    return f"{size / 2**30:,.1f} GB" if size >= 2**30 else f"{size / MEGABYTE:.4g} MB"


def _address_headrooms() -> list[int]:
    """Limit less use, for `ulimit -v` and `ulimit -d`, which Linux enforces."""
    if sys.platform != "linux":
        return []
    import resource

    limits = {"vms": resource.RLIMIT_AS, "data": resource.RLIMIT_DATA}
    return [
        limit - getattr(psutil.Process().memory_info(), use)
        for use, kind in limits.items()
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY
    ]


def _container_headrooms() -> list[int]:
    """Limit less use, for each control group (version 2 or 1) that this process is inside."""
    if not _OWN_CGROUPS.exists():
        return []
    headrooms = []
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controller, name = line.split(":", 2)
        if controller == "":
            files = "memory.max", "memory.current", "inactive_file"
        elif controller == "memory":
            files = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
        else:
            continue
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            headrooms += _headroom(_CGROUP_ROOT / controller / folder, *files)
    return headrooms


def _headroom(folder: Path, limit_file: str, use_file: str, reclaimable: str) -> list[int]:
    try:
        limit, use = (int((folder / name).read_text()) for name in (limit_file, use_file))
        statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
    except (OSError, ValueError):  # The group is not visible from here, or its limit is "max".
        return []
    return [limit - use + int(statistics.get(reclaimable, 0))]
