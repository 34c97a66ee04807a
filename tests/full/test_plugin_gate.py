"""The gate on two builds of one plugin."""

import json
import shlex

from conftest import MPIEXEC, RINGSIDE, ringside
from plugins import SMALL, copies


def test_the_gate_catches_a_slower_build_and_names_its_version(tmp_path):
    def side(folder):
        words = [MPIEXEC, "-np", 1, RINGSIDE, "run", "--plugin", copies(tmp_path / folder, "mine"), *SMALL]
        return shlex.join(map(str, words))

    gate = tmp_path / "gate"
    launched = ringside(
        "launch", "--repeat", 4, "--out", gate, "--baseline", side("usual"), "--candidate", side("slow")
    )
    assert launched.returncode == 0, launched.stderr
    compared = ringside(
        "compare", gate / "baseline", gate / "candidate", "--json", tmp_path / "verdicts.json"
    )
    assert compared.returncode == 1, compared.stdout
    (case,) = json.loads((tmp_path / "verdicts.json").read_text())["cases"]
    assert case["verdict"] == "slower" and case["id"].endswith("/plugin=mine/dtype=i32")
    assert "plugin_version" in compared.stdout
