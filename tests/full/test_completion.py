"""Presses Tab in real shells."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from conftest import RINGSIDE, execute, ringside

# What is typed after `ringside`, and what one Tab makes of it.
TYPED = {
    "diag": "diagnose",
    "--vers": "--version",
    "--completion z": "--completion zsh",
    "run smo": "run smoke",
    "run my": "run my sweep.json",
    "run smoke --dispatch-d": "run smoke --dispatch-dtype",
    "run --op reduce_s": "run --op reduce_scatter",
    "run --op=reduce_s": "run --op=reduce_scatter",
    "run --op barrier,br": "run --op barrier,broadcast",
    "run --graph t": "run --graph true",
    "run --overwrite smo": "run --overwrite smoke",
    "run --size my": "run --size my",
    "links --between h": "links --between hosts",
    "compare a b --json my": "compare a b --json my sweep.json",
    "compare a b --json=my": "compare a b --json=my sweep.json",
}
SHELLS = {
    "bash": (["--norc", "--noprofile", "-i"], "source <(ringside --completion bash)"),
    "zsh": (
        ["-f", "-i"],
        "bindkey -e; autoload compinit; compinit -D -u; source <(ringside --completion zsh)",
    ),
}


@pytest.fixture
def env(tmp_path):
    (tmp_path / "my sweep.json").touch()
    return {"PATH": f"{RINGSIDE.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "xterm"}


def type_line(terminal, keys):
    """Types a line that prints <<TEXT>>, and gives the text."""
    os.write(terminal, keys.encode())
    seen = ""
    while not (found := re.search(r"<<(.*)>>", seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return found[1]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(shell, env, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"no {shell}")
    flags, load = SHELLS[shell]
    terminal, side = pty.openpty()
    streams = {"stdin": side, "stdout": side, "stderr": side}
    with subprocess.Popen(["setsid", "-c", shell, *flags], env=env, cwd=tmp_path, **streams) as process:
        try:
            type_line(terminal, f"""{load}; show() {{ echo "<""<$*>"">"; }}; show\n""")
            completed = {typed: type_line(terminal, f"ringside {typed}\t\x01show \n") for typed in TYPED}
        finally:
            process.kill()
            os.close(terminal)
            os.close(side)
    assert completed == {typed: f"ringside {whole}" for typed, whole in TYPED.items()}


@pytest.mark.skipif(not shutil.which("fish"), reason="no fish")
def test_fish_completes(env, tmp_path):
    script = 'ringside --completion fish | source; for typed in $argv; echo (complete -C "$typed"); end'
    lines = [f"ringside {typed}" for typed in TYPED]
    done = execute(["fish", "--no-config", "-c", script, *lines], env=env, cwd=tmp_path)
    for (typed, whole), offered in zip(TYPED.items(), done.stdout.splitlines(), strict=True):
        expected = "" if typed == whole else whole[typed.rfind(" ") + 1 :]
        assert offered.split("\t")[0] == expected, done.stderr


def test_every_command_and_flag_in_the_help_is_offered():
    def offered(*words):
        return ringside("--complete", *words).stdout.split()[1:]

    commands = re.findall(r"^  ([\w-]+) ", ringside("--help").stdout, re.M)
    assert sorted(offered("")) == sorted(commands)
    for command in commands:
        flags = re.findall(r"^  (?:-h,)?(--[\w-]+)", ringside(command, "--help").stdout, re.M)
        assert sorted(offered(command, "--")) == sorted([*flags, "--help"])
