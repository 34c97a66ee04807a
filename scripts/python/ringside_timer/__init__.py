"""Times the GPU work of this process through CUPTI.

with ringside_timer.Timer() as timer:
    with timer.region("forward"):
        loss = model(batch)
print(timer.results.regions[0].time_us)
"""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from . import _library
from ._library import BusyError, NoGpuError, TimerError

__all__ = ["Activity", "BusyError", "NoGpuError", "Region", "Results", "Timer", "TimerError"]

Kind = Literal["kernel", "copy", "fill", "other"]
_KINDS: dict[int, Kind] = {0: "kernel", 1: "copy", 2: "fill"}


@dataclass(frozen=True)
class Activity:
    """One kernel, copy or fill. Times are on the clock of `time.time_ns`, and 0 where they are not known."""

    name: str
    symbol: str
    kind: Kind
    device: int
    stream: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    launch_ns: int
    start_ns: int
    end_ns: int

    @property
    def time_us(self) -> float | None:
        return (self.end_ns - self.start_ns) / 1e3 if self.start_ns else None


@dataclass(frozen=True)
class Region:
    """`time_us` is from the earliest start to the latest end, or None where it is empty or spoiled."""

    name: str
    time_us: float | None
    spoiled: bool
    activities: tuple[Activity, ...]

    @property
    def busy_us(self) -> float | None:
        """The sum of the activities' times, which leaves out the gaps between them."""
        if self.time_us is None:
            return None
        return sum(activity.end_ns - activity.start_ns for activity in self.activities) / 1e3


@dataclass(frozen=True)
class Results:
    """Regions in the order that they began, and all activities, in a region or not, in launch order."""

    regions: tuple[Region, ...]
    activities: tuple[Activity, ...]
    dropped_records: int


class Timer:
    """Holds CUPTI for the length of a `with` block, whose end waits for the GPU. One runs at a time."""

    def __init__(self, library: str | os.PathLike[str] | None = None) -> None:
        self._library = _library.load(_library.find() if library is None else os.fspath(library))
        self._recording: object | None = None
        self._results: Results | None = None

    def __enter__(self) -> "Timer":
        _library.check(self._library, self._library.ringside_timer_start())
        self._recording, self._results = object(), None
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._recording = None
        if error_type is not None:  # the GPU may be stuck, and the caller's error matters more than ours
            self._library.ringside_timer_stop(None)
            return
        handle = ctypes.c_void_p()
        _library.check(self._library, self._library.ringside_timer_stop(ctypes.byref(handle)))
        try:
            self._results = _read(self._library, handle)
        finally:
            self._library.ringside_timer_free(handle)

    @contextlib.contextmanager
    def region(self, name: str) -> Iterator[None]:
        """Has what any thread launches during the block. It does not wait for the GPU, and may nest."""
        recording = self._recording
        if recording is None:
            raise TimerError("a region must be inside its timer's `with` block")
        if "\0" in name:
            raise ValueError("a region's name cannot hold a null character")
        index = ctypes.c_size_t()
        _library.check(self._library, self._library.ringside_timer_begin(name.encode(), ctypes.byref(index)))
        try:
            yield
        finally:
            if self._recording is recording:  # or the timer's end has already ended it
                _library.check(self._library, self._library.ringside_timer_end(index))

    @property
    def results(self) -> Results:
        if self._results is None:
            raise TimerError(
                "there are results only after the timer's `with` block has ended without an error"
            )
        return self._results


def _activity(raw: _library.CActivity) -> Activity:
    return Activity(
        name=raw.name.decode(errors="replace"),
        symbol=raw.symbol.decode(errors="replace"),
        kind=_KINDS.get(raw.kind, "other"),  # the library may be newer than this module
        device=raw.device,
        stream=raw.stream,
        grid=tuple(raw.grid),
        block=tuple(raw.block),
        launch_ns=raw.launch_ns,
        start_ns=raw.start_ns,
        end_ns=raw.end_ns,
    )


def _region(raw: _library.CRegion, activities: tuple[Activity, ...]) -> Region:
    return Region(
        name=raw.name.decode(errors="replace"),
        time_us=(raw.end_ns - raw.start_ns) / 1e3 if raw.start_ns else None,
        spoiled=bool(raw.spoiled),
        activities=activities[raw.first_activity : raw.first_activity + raw.activity_count],
    )


def _read(library: ctypes.CDLL, handle: ctypes.c_void_p) -> Results:
    activities = tuple(
        _activity(library.ringside_timer_activity_at(handle, index).contents)
        for index in range(library.ringside_timer_activity_count(handle))
    )
    regions = tuple(
        _region(library.ringside_timer_region_at(handle, index).contents, activities)
        for index in range(library.ringside_timer_region_count(handle))
    )
    return Results(regions, activities, library.ringside_timer_dropped_records(handle))
