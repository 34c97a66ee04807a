"""Finds libcupti_kernel_timer.so, and declares what <ringside/timer.h> does."""

import ctypes
import functools
import os
import shutil
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path

NAME = "libcupti_kernel_timer.so.1"


class TimerError(RuntimeError):
    """The timer could not be loaded, was misused, or failed."""


class NoGpuError(TimerError):
    """There is no GPU or driver, or the library was built without CUDA."""


class BusyError(TimerError):
    """Another profiler holds CUPTI."""


class CActivity(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("symbol", c_char_p),
        ("launch_ns", c_int64),
        ("start_ns", c_int64),
        ("end_ns", c_int64),
        ("kind", c_int32),
        ("device", c_uint32),
        ("stream", c_uint32),
        ("grid", c_int32 * 3),
        ("block", c_int32 * 3),
    ]


class CRegion(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("first_activity", c_size_t),
        ("activity_count", c_size_t),
        ("start_ns", c_int64),
        ("end_ns", c_int64),
        ("spoiled", c_int32),
    ]


def find() -> str:
    """$RINGSIDE_TIMER_LIB, or the library of the `ringside` on the PATH, or a name for the dynamic loader."""
    if named := os.environ.get("RINGSIDE_TIMER_LIB"):
        return named
    if program := shutil.which("ringside"):
        prefix = Path(program).resolve().parent.parent
        for path in (prefix / "lib" / NAME, prefix / "lib64" / NAME, *prefix.glob(f"lib/*-linux-*/{NAME}")):
            if path.exists():
                return str(path)
    return NAME


@functools.cache
def load(path: str) -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(path)
        for name, result, arguments in (
            ("start", c_int, ()),
            ("begin", c_int, (c_char_p, POINTER(c_size_t))),
            ("end", c_int, (c_size_t,)),
            ("stop", c_int, (POINTER(c_void_p),)),
            ("free", None, (c_void_p,)),
            ("activity_at", POINTER(CActivity), (c_void_p, c_size_t)),
            ("region_at", POINTER(CRegion), (c_void_p, c_size_t)),
            ("activity_count", c_size_t, (c_void_p,)),
            ("region_count", c_size_t, (c_void_p,)),
            ("dropped_records", c_size_t, (c_void_p,)),
            ("error", c_char_p, ()),
        ):
            function = getattr(library, f"ringside_timer_{name}")
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise TimerError(
            f"cannot load Ringside's timer library: {error}; put `ringside` on the PATH, "
            "or set RINGSIDE_TIMER_LIB to the library's path"
        ) from None
    return library


def check(library: ctypes.CDLL, status: int) -> None:
    if status != 0:
        kind = {2: NoGpuError, 3: BusyError}.get(status, TimerError)
        raise kind(library.ringside_timer_error().decode(errors="replace"))
