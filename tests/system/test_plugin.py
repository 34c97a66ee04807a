"""Users' own backends on host memory, through the C interface alone."""

import json
import os

from conftest import BUILD, MPIEXEC, RINGSIDE, SOURCE, execute
from plugins import EXAMPLE, EXPERT_FAULTS, EXPERTS, HOST, MODEL, SMALL, check_expert_faults, copies

WITH_DATA = (
    "all_reduce,all_gather,reduce_scatter,broadcast,reduce,all_to_all,all_to_all_v,gather,scatter,send_recv"
)


def outcomes(done, param="plugin"):
    return {case["params"][param]: (case["status"], case.get("reason")) for case in done.report["cases"]}


def check_all_timed(done, count):
    assert done.returncode == 0, done.stderr
    assert [case["status"] for case in done.report["cases"]] == ["ok"] * count
    assert all(case["time_us"]["p50"] > 0 for case in done.report["cases"])


def test_the_example_is_swept_beside_the_other_backends_and_skips_with_its_reason(run):
    sweep = ["--size", "0,4100,64KiB", "--dtype", "f32,i32", "--mode", "latency,throughput", "--batch", 2]
    done = run("--plugin", EXAMPLE, "--memory", "host", "--iterations", 2, "--warmup", 1, *sweep, ranks=3)
    assert done.returncode == 0, done.stderr
    cases = {case["id"]: case for case in done.report["cases"]}
    assert len(cases) == 24 and sum(case["status"] == "ok" for case in cases.values()) == 18
    assert cases["all_reduce/mpi/host/ranks=3/size=4100"]["status"] == "ok"
    own = cases["all_reduce/plugin/host/ranks=3/size=4100/plugin=pull"]
    assert (own["status"], own["resolved"]) == ("ok", {"plugin_version": "1.0", "sharing": "memfd"})
    skipped = cases["all_reduce/plugin/host/ranks=3/size=4100/plugin=pull/dtype=i32"]
    assert skipped["reason"] == "pull: it has only all_reduce, as a sum of f32 out of place"


def test_every_collective_is_as_the_header_says_in_groups_of_unequal_size(run, tmp_path):
    sweep = [
        "--op",
        WITH_DATA + ",barrier",
        "--in_place",
        "false,true",
        "--root",
        1,
        "--group",
        "all,block:3",
    ]
    done = run("--plugin", copies(tmp_path, "good"), *SMALL, *sweep, ranks=5)
    check_all_timed(done, 42)
    resolved = done.report["cases"][0]["resolved"]
    assert resolved["algorithm"] == "naive" and resolved["bytes"] % 256 == 0
    assert done.stderr.count("closed with 0 cases left") == 1


def test_wrong_data_exits_3(run, tmp_path):
    done = run("--plugin", copies(tmp_path, "wrong", "overruns"), *SMALL, "--op", "all_reduce,barrier")
    assert done.returncode == 3
    wrong, overrun, early, barrier = done.report["cases"]
    assert wrong["status"] == "wrong_data" and wrong["reason"].startswith("rank 1, output[5]: expected")
    assert overrun["status"] == "wrong_data" and "byte past the output's end" in overrun["reason"]
    assert "left the barrier before" in early["reason"] and barrier["status"] == "ok"


def test_an_expert_exchange_may_order_its_rows_anew_in_each_call(run, tmp_path):
    sweep = ["--layout", "expert_major,rank_major,flat", "--dispatch_dtype", "bf16,fp8_e4m3"]
    sweep += ["--scales", "exact,power_of_two", "--token_spread", "even,ramp", "--masked", 0.2]
    sweep += ["--mode", "latency,throughput", "--batch", 2]
    check_all_timed(run("--plugin", copies(tmp_path, "good"), *HOST, *EXPERTS, *sweep, ranks=3), 36)


def test_a_free_order_hides_no_fault_in_an_exchange(run, tmp_path):
    sweep = ["--layout", "expert_major,rank_major,flat", "--mode", "latency,throughput", "--batch", 2]
    check_expert_faults(run("--plugin", copies(tmp_path, *EXPERT_FAULTS), *HOST, *EXPERTS, *sweep, ranks=3))


def test_one_ranks_failure_reaches_the_ranks_that_wait_for_it_and_the_run_goes_on(run, tmp_path):
    failed = "rank 2: plugin {} failed in {}: {}".format
    expected = {
        "prepare_fails": ("error", failed("prepare_fails", "prepare", "no route to the switch")),
        "prepare_throws": (
            "error",
            failed("prepare_throws", "prepare", "it threw an exception: out of queue pairs"),
        ),
        "call_fails": ("error", failed("call_fails", "collective", "the link fell")),
        "prepare_skips": ("skipped", "rank 2: prepare_skips: this rank has no NIC"),
        "open_skips": ("skipped", "open_skips: there is no fabric"),
        "open_skips_on_one": ("error", "rank 1: open_skips_on_one: there is no fabric"),
        "prepare_forgets": ("error", "some ranks returned while others called all_gather or barrier"),
        "unequal": ("error", "the ranks called all_gather with different sizes"),
        "unaligned": ("error", "its buffers are not aligned to 256 bytes"),
        "stray_flag": ("error", "it sets the unknown flags 0x8"),
        "reserved_field": ("error", "the resolved field 'timer' has a name that Ringside uses"),
        "good": ("ok", ""),
    }
    done = run("--plugin", copies(tmp_path, *expected), *SMALL, ranks=3)
    assert done.returncode == 5
    found = outcomes(done)
    for name, (status, reason) in expected.items():
        assert found[name][0] == status and (found[name][1] or "").endswith(reason), (name, found[name])
    assert done.stderr.count("closed with 0 cases left") == len(expected) - 2


def test_a_failure_also_reaches_ranks_that_wait_in_the_team_of_open(run, tmp_path):
    plugins = copies(tmp_path, "world_skips", "world_fails", "world")
    done = run("--plugin", plugins, *SMALL, "--group", "all,block:2", ranks=4)
    expected = {
        "world_skips": ("skipped", "rank 3: world_skips: no heap"),
        "world_fails": ("error", "rank 3: plugin world_fails failed in collective: the link fell"),
        "world": ("ok", None),
    }
    assert done.returncode == 5 and len(done.report["cases"]) == 6
    for case in done.report["cases"]:
        assert (case["status"], case.get("reason")) == expected[case["params"]["plugin"]], case["id"]
    assert done.stderr.count("closed with 0 cases left") == 3


def test_a_library_that_cannot_be_used_fails_the_run_even_where_skips_are_allowed(run, tmp_path):
    (tmp_path / "text.so").write_text("not a library\n" * 10)
    others = [tmp_path / "missing.so", tmp_path / "text.so", BUILD / "tests" / "libfake_nvml.so"]
    paths = ",".join([copies(tmp_path, "later", "null", "sizeless"), *map(str, others)])
    done = run("--plugin", paths, *HOST, "--size", "4,8", "--allow-skips")
    assert (
        done.returncode == 5
        and "built for interface version 2, and this Ringside has version 1" in done.stderr
    )
    expected = {
        "later": "interface version 2",
        "null": "gives null",
        "sizeless": "does not set struct_size",
        "missing": f"{tmp_path}/missing.so: cannot open",
        "text": "invalid ELF header",
        "fake_nvml": "is not a plugin: it exports no ringside_backend_entry",
    }
    assert len(done.report["cases"]) == 2 * len(expected)
    for case in done.report["cases"]:
        assert case["status"] == "error" and expected[case["params"]["plugin"]] in case["reason"]


def test_a_library_that_is_missing_or_another_version_on_one_rank_fails_the_run(tmp_path):
    copies(tmp_path / "usual", "both", "one")
    copies(tmp_path / "slow", "both")
    command = [RINGSIDE, "run", "--plugin", "libboth.so,libone.so", *SMALL, "--out", tmp_path / "out"]
    each = [["-np", 1, "-wdir", tmp_path / folder, *command] for folder in ("usual", "slow")]
    done = execute([MPIEXEC, *each[0], ":", *each[1]])
    assert done.returncode == 5
    both, one = json.loads((tmp_path / "out" / "report.json").read_text())["cases"]
    assert (both["status"], one["status"]) == ("error", "error")
    assert (
        both["reason"].startswith("rank 1: ") and "version '2.0' here, and '1.0' on rank 0" in both["reason"]
    )
    assert one["reason"].startswith(f"rank 1: cannot load a plugin: {tmp_path}/slow/libone.so")


def test_the_manuals_plugin_is_plain_c(run, tmp_path):
    source = tmp_path / "barrier.c"
    source.write_text((SOURCE / "docs" / "plugins.md").read_text().split("```c\n")[1].split("```")[0])
    flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-shared", "-fPIC", "-fvisibility=hidden"]
    built = execute(
        [
            os.environ.get("CC", "cc"),
            *flags,
            "-I",
            SOURCE / "bench/backends/plugin/include",
            source,
            "-o",
            tmp_path / "b.so",
        ]
    )
    assert built.returncode == 0, built.stderr
    done = run(
        "--plugin", tmp_path / "b.so", *HOST, *MODEL, "--op", "barrier,broadcast,expert_parallel", "--size", 4
    )
    assert outcomes(done, "op") == {
        "barrier": ("ok", None),
        "broadcast": ("skipped", "b: it has only a barrier, on the host"),
        "expert_parallel": ("skipped", "b: it has no dispatch and combine"),
    }
