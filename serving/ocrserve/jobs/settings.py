"""Where jobs are kept, and how long. Each field is also the command-line option of that name."""

from dataclasses import dataclass, field
from typing import Any


def _setting(default: Any, about: str, metavar: str = "N", least: int | None = 1) -> Any:
    return field(default=default, metadata={"about": about, "metavar": metavar, "min": least})


@dataclass(frozen=True, repr=False)
class JobSettings:
    jobs: str | None = _setting(
        None, "Keep jobs in sqlite:///FILE or postgresql://... By default a per-user file.", "URL", None
    )
    keep_jobs_hours: float = _setting(72, "Erase a job so long after it ends.", least=0)
    max_jobs: int = _setting(10_000, "Jobs stored at once; more get 503.")
    max_jobs_mib: int = _setting(10_240, "Their files and results; more get 503.")
    job_lease_seconds: int = _setting(10, "Take over a job once its server has been silent so long.")
