"""Times are nanoseconds since the epoch in the journal, and naive UTC datetimes everywhere else."""

from datetime import datetime, timedelta

_EPOCH = datetime(1970, 1, 1)


def from_ns(nanoseconds: int) -> datetime:
    return _EPOCH + timedelta.resolution * (nanoseconds // 1000)
