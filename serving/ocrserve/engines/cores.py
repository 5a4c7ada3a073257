"""How many cores this process may use."""

import math
import os
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """Count the cores of the process's affinity, within every CPU quota of its control groups."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *(math.ceil(quota) for group in _groups(root) if (quota := _quota(group)))])


def _groups(root: Path) -> list[Path]:
    """Return the process's CPU control group and its ancestors, in both versions of the hierarchy."""
    membership, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    groups = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own = Path(path.lstrip("/"))
            groups += [mount / ("cpu" if controllers else "") / folder for folder in (own, *own.parents)]
    return groups


def _quota(group: Path) -> float | None:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        if (group / names[0]).exists():
            quota, period = " ".join((group / name).read_text() for name in names).split()
            return None if quota in ("max", "-1") else int(quota) / int(period)
    return None
