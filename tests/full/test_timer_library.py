"""libcupti_kernel_timer.so and its Python module, installed with pip. A shim stands in for the GPU."""

import os
import re
import shutil
import sys
import textwrap

import pytest
from conftest import BUILD, SOURCE, execute

LIBRARY = next(BUILD.glob("lib*/**/libcupti_kernel_timer.so"))
FAKE = BUILD / "tests" / "libfake_cupti.so"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
PREAMBLE = f"""
import ctypes, threading, pytest, ringside_timer
from ringside_timer import Timer, TimerError, BusyError, NoGpuError
c = ctypes.CDLL({str(LIBRARY)!r})
c.kt_get_avg_us.restype, c.kt_get_count.restype = ctypes.c_double, ctypes.c_long
c.ringside_timer_error.restype = ctypes.c_char_p
gpu = ctypes.CDLL(None)
def launch(name, ns, with_call=1): gpu.fake_launch(name.encode(), ns, with_call)
def take_cupti(): return gpu.cuptiSubscribe(ctypes.byref(ctypes.c_void_p()), None, None)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip")
    source = shutil.copytree(SOURCE / "scripts" / "python", folder / "source")  # pip builds in place
    offline = ["--no-build-isolation", "--no-index", "--no-cache-dir"]
    done = execute([sys.executable, "-m", "pip", "install", *offline, "--target", folder / "site", source])
    assert done.returncode == 0, done.stderr
    return folder / "site"


@pytest.fixture
def python(site):
    def run(program, **env):
        env = {"PYTHONPATH": str(site), "RINGSIDE_TIMER_LIB": str(LIBRARY), **env}
        done = execute([sys.executable, "-c", PREAMBLE + textwrap.dedent(program)], env=env)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture
def cupti(tmp_path):
    """The file that the library loads as CUPTI."""
    if not FAKE.exists():
        pytest.skip("this build has no CUDA")
    major = re.search(r"CUDA: (\d+)", execute([BUILD / "bin" / "ringside", "--version"]).stdout)[1]
    link = tmp_path / f"libcupti.so.{major}"
    link.symlink_to(FAKE)
    return link


@pytest.fixture
def on_fake_gpu(python, cupti):
    path = f"{cupti.parent}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    return lambda program, **env: python(program, LD_PRELOAD=str(FAKE), LD_LIBRARY_PATH=path, **env)


def test_it_exports_what_the_header_declares_and_nothing_else():
    header = (SOURCE / "timers" / "include" / "ringside" / "timer.h").read_text()
    exported = execute(["nm", "-D", "--defined-only", LIBRARY]).stdout.split()[2::3]
    assert sorted(exported) == sorted(re.findall(r"\b((?:kt|ringside_timer)_\w+)\(", header))


def test_the_module_is_typed_and_has_the_projects_version(site):
    version = execute([BUILD / "bin" / "ringside", "--version"]).stdout.split()[1].split("+")[0]
    assert (site / "ringside_timer" / "py.typed").exists()
    assert (site / f"ringside_timer-{version}.dist-info").exists()


def test_no_gpu_is_a_clear_error(python):
    python(
        """
        with pytest.raises(NoGpuError, match="there is no GPU to time: .+"), Timer(): pass
        assert (c.kt_start(), c.kt_stop(), c.kt_get_count(b""), c.kt_get_avg_us(b"")) == (15, 0, 0, 0)
        """,
        **NO_GPU,
    )


def test_the_library_is_found_beside_the_program_or_named_as_missing(python):
    find = "with pytest.raises(NoGpuError), Timer(): pass"
    python(
        f"assert ringside_timer._library.find().startswith({str(BUILD.resolve())!r})\n{find}",
        RINGSIDE_TIMER_LIB="",
        PATH=str(BUILD / "bin"),
        **NO_GPU,
    )
    python("""
        with pytest.raises(TimerError, match="absent.so.*RINGSIDE_TIMER_LIB"): Timer("/absent.so")
        with pytest.raises(TimerError, match="ringside_timer_start"): Timer("libm.so.6")
    """)


def test_null_and_calls_out_of_order(python):
    python("""
        assert c.ringside_timer_error() == b""
        assert (c.kt_stop(), c.kt_get_count(None), c.kt_get_avg_us(None)) == (0, 0, 0)
        index, results = ctypes.c_size_t(), ctypes.c_void_p(1)
        assert c.ringside_timer_begin(None, ctypes.byref(index)) == c.ringside_timer_begin(b"a", None) == 1
        assert b"NULL" in c.ringside_timer_error()
        assert c.ringside_timer_begin(b"a", ctypes.byref(index)) == c.ringside_timer_end(index) == 1
        assert index.value == ctypes.c_size_t(-1).value
        assert c.ringside_timer_stop(None) == c.ringside_timer_stop(ctypes.byref(results)) == 1
        assert results.value is None and b"not been started" in c.ringside_timer_error()
        c.ringside_timer_free(None)
        for name in "activity_at", "region_at", "activity_count", "region_count", "dropped_records":
            assert getattr(c, "ringside_timer_" + name)(None, index) == 0
        with pytest.raises(TimerError, match="only after"): Timer().results
        with pytest.raises(TimerError, match="inside"), Timer().region("a"): pass
    """)


def test_regions_have_what_any_thread_launched_during_them(on_fake_gpu):
    on_fake_gpu("""
        launch("before", 1000)
        with Timer() as timer:
            launch("outside", 1000)
            with timer.region("step"):
                launch("_Z6reduceIfEvPT_", 2000)
                with timer.region("réduire"):
                    worker = threading.Thread(target=launch, args=("autograd", 4500))
                    worker.start(), worker.join()
            with timer.region("empty"): pass
            launch("outside", 1000)
        step, inner, empty = timer.results.regions
        assert [each.name for each in timer.results.activities] == [
            "outside", "void reduce<float>(float*)", "autograd", "outside"]
        assert (step.name, step.time_us, step.busy_us, step.spoiled) == ("step", 7.5, 6.5, False)
        assert (inner.name, inner.time_us, inner.activities) == ("réduire", 4.5, step.activities[1:])
        assert (empty.time_us, empty.busy_us, empty.spoiled, empty.activities) == (None, None, False, ())
        first = step.activities[0]
        assert (first.symbol, first.kind, first.time_us, first.stream) == ("_Z6reduceIfEvPT_", "kernel", 2, 7)
        assert (first.grid, first.block) == ((4, 0, 0), (0, 0, 32))
    """)


@pytest.mark.parametrize(
    ("fault", "dropped"), [("gpu.fake_drop(3)", 3), ("launch('k', 1000, with_call=0)", 0)]
)
def test_lost_records_never_become_a_time(on_fake_gpu, fault, dropped):
    on_fake_gpu(f"""
        timer = Timer()
        with timer, timer.region("a"):
            launch("k", 1000)
            {fault}
        region = timer.results.regions[0]
        assert (region.spoiled, region.time_us, timer.results.dropped_records) == (True, None, {dropped})
        with timer, timer.region("a"): launch("k", 1000)
        assert (timer.results.regions[0].time_us, timer.results.dropped_records) == (1, 0)
    """)


def test_kt_averages_finished_launches_by_mangled_name(on_fake_gpu):
    on_fake_gpu("""
        assert c.kt_start() == 0
        launch("_Z8dispatchv", 9000)
        assert c.kt_start() == 0 and gpu.fake_kinds_enabled() == 1
        for name, ns in ("_Z8dispatchv", 1000), ("_Z8dispatchv", 2000), ("_Z7combinev", 6000):
            launch(name, ns)
        gpu.cuCtxSynchronize()
        launch("_Z8dispatchv", 50000)
        assert c.kt_stop() == c.kt_stop() == 0
        found = lambda part: (c.kt_get_count(part), c.kt_get_avg_us(part))
        assert (found(b"8dispatch"), found(b"combine"), found(b"")) == ((2, 1.5), (1, 6), (3, 3))
        assert found(b"Dispatch") == found(b"dispatch()") == found(None) == (0, 0)
        assert c.kt_start() == c.kt_stop() == 0 and found(b"") == (0, 0)
    """)


def test_one_recording_at_a_time_and_a_refusal_harms_none(on_fake_gpu):
    on_fake_gpu("""
        with Timer() as timer:
            with pytest.raises(TimerError, match="already running"), Timer(): pass
            assert (c.kt_start(), c.kt_stop()) == (7, 0)
            index = ctypes.c_size_t()
            assert c.ringside_timer_begin(b"ended", ctypes.byref(index)) == c.ringside_timer_end(index) == 0
            assert c.ringside_timer_end(index) == c.ringside_timer_end(ctypes.c_size_t(9)) == 1
            assert c.ringside_timer_begin(b"left open", ctypes.byref(index)) == 0
            launch("k", 1000)
        assert [each.time_us for each in timer.results.regions] == [None, 1]
        assert c.kt_start() == 0
        with pytest.raises(TimerError, match="same time"), Timer(): pass
    """)


def test_cupti_is_released_after_an_exception_and_never_taken_from_another(on_fake_gpu):
    on_fake_gpu("""
        with pytest.raises(KeyError), Timer() as timer, timer.region("a"): raise KeyError
        assert gpu.fake_kinds_enabled() == 0 and take_cupti() == 0
        with pytest.raises(BusyError, match="torch.profiler"), Timer(): pass
        assert c.kt_start() == take_cupti() == 39
    """)


def test_another_profilers_clock_is_noticed_and_replaced(on_fake_gpu):
    on_fake_gpu("""
        with pytest.raises(BusyError, match="during the recording"), Timer(): gpu.fake_count_cycles()
        with Timer() as timer, timer.region("a"): launch("k", 1000)
        assert timer.results.regions[0].time_us == 1
    """)


def test_cupti_that_cannot_be_loaded_is_named(on_fake_gpu, cupti):
    cupti.unlink()
    cupti.touch()
    on_fake_gpu(f"""
        with pytest.raises(TimerError, match="cannot load CUPTI.*{cupti.name} on LD_LIBRARY_PATH"), Timer():
            pass
        assert (c.kt_start(), c.kt_stop()) == (15, 0)
    """)


def test_a_newer_librarys_kind_of_activity_is_read(python):
    python("""
        raw = ringside_timer._library.CActivity(name=b"a", symbol=b"a", kind=3)
        assert ringside_timer._activity(raw).kind == "other"
    """)


def test_a_driver_without_a_device(on_fake_gpu):
    on_fake_gpu("with pytest.raises(NoGpuError, match='no CUDA-capable'), Timer(): pass", FAKE_NO_DEVICE="1")
