"""The plugins that the tests load."""

import shutil

from conftest import BUILD

EXAMPLE = BUILD / "tests" / "libpull.so"
TEST_PLUGIN = BUILD / "tests" / "libtest_plugin.so"
QUICK = ["--backend", "plugin", "--warmup", 1, "--iterations", 2]
HOST = [*QUICK, "--memory", "host", "--timeout", 60]
SMALL = [*HOST, "--dtype", "i32", "--size", 1024]
MODEL = ["--hidden", 136, "--experts", 6, "--top_k", 3, "--tokens", 7]
EXPERTS = ["--op", "expert_parallel", *MODEL]
EXPERT_FAULTS = {
    "repeats_a_row": ("sources[", "sources["),
    "mislabels": ("rows[", "row"),
    "overlaps": ("s[", None),
    "leaves_a_gap": ("segments[", None),
    "ends_early": ("segments[", "sources["),
    "forgets_weights": ("combined[", None),
    "swaps_weights": (None, "row_weights["),
}


def copies(folder, *names):
    """The test plugin under each of these names, which choose how it behaves, as a value for --plugin."""
    folder.mkdir(exist_ok=True)
    return ",".join(str(shutil.copy(TEST_PLUGIN, folder / f"lib{name}.so")) for name in names)


def check_expert_faults(done):
    """Each is caught in the tensor that EXPERT_FAULTS gives: for expert_major, then for the others."""
    assert done.returncode == 3, done.stderr
    assert {case["params"]["plugin"] for case in done.report["cases"]} == set(EXPERT_FAULTS)
    for case in done.report["cases"]:
        tensor = EXPERT_FAULTS[case["params"]["plugin"]][case["params"]["layout"] != "expert_major"]
        assert case["status"] == ("wrong_data" if tensor else "ok"), case["id"]
        assert tensor is None or tensor in case["reason"], (case["id"], case["reason"])
