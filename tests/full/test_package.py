"""The packages, unpacked outside the checkout and moved; and a build from a clone."""

import json
import os
import re
import shutil
import sys

import pytest
import yaml
from conftest import BUILD, SOURCE, execute

EXAMPLE = "share/doc/ringside/docs/examples/backend"
CACHE = dict(re.findall(r"^(\w+):\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))
LIBDIR = CACHE["CMAKE_INSTALL_LIBDIR"]


def succeed(*command, **options):
    done = execute(command, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def pack(generator, program, folder, pattern):
    if not shutil.which(program):
        pytest.skip(f"no {program}")
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder, cwd=folder)
    (package,) = folder.glob(pattern)
    return package


def files_in(tree):
    return {str(path.relative_to(tree)) for path in tree.rglob("*") if not path.is_dir()}


def build_against(tree, source, folder, *options):
    succeed("cmake", "-G", "Ninja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={tree}", *options)
    succeed("cmake", "--build", folder)
    return folder


def run_from(tree, folder, *arguments):
    """Runs the main job in a folder that has no configs, and gives its report."""
    succeed(tree / "bin" / "ringside", "run", *arguments, "--out", "out", ranks=2, cwd=folder)
    report = json.loads((folder / "out" / "report.json").read_text())
    assert report["status"] == "ok" and any(case["status"] == "ok" for case in report["cases"])
    return report


def check_consumer(tree, folder):
    build_against(tree, SOURCE / "tests" / "consumer", folder)
    for program in ("uses_timer", "uses_kernels"):
        assert re.match("recorded|there is no GPU to time", succeed(folder / program))
        assert str(tree) in succeed("ldd", folder / program)


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    return pack("DEB", "dpkg-shlibdeps", tmp_path_factory.mktemp("deb"), "ringside_*.deb")


@pytest.fixture(scope="module")
def tree(deb):
    succeed("dpkg-deb", "--extract", deb, deb.parent / "root")
    return (deb.parent / "root" / "usr").rename(deb.parent / "moved here")


def test_the_deb_depends_on_its_libraries_but_not_on_a_toolkit(deb):
    depends = succeed("dpkg-deb", "--field", deb, "Depends")
    for name in ("libc6", "libstdc++6", "libhwloc", "libfmt", "mpi"):
        assert name in depends
    assert "cuda" not in depends


def test_the_tree_is_whole_and_points_nowhere_into_the_checkout(tree):
    files = files_in(tree)
    assert {f"share/ringside/configs/{name}" for name in files_in(SOURCE / "configs")} <= files
    assert {
        "share/ringside/scripts/python/ringside_timer/py.typed",
        "share/doc/ringside/LICENSE",
        "share/doc/ringside/docs/install.md",
        "share/bash-completion/completions/ringside",
    } <= files
    assert "share/ringside/scripts/quickstart" not in files
    assert os.access(tree / "share/ringside/scripts/with-mps", os.X_OK)
    for name in files:
        path = tree / name
        assert path.resolve(strict=True).is_relative_to(tree)
        is_program = path.read_bytes().startswith(b"\x7fELF")
        if is_program or path.suffix == ".cmake":
            text = succeed("readelf", "-d", path) if is_program else path.read_text()
            assert str(SOURCE) not in text and str(BUILD) not in text, name


def test_the_main_job_runs_with_a_bundled_config(tree, tmp_path):
    ops = {case["params"]["op"] for case in run_from(tree, tmp_path, "smoke")["cases"]}
    assert {"all_reduce", "expert_parallel"} <= ops
    assert "complete -F" in succeed(tree / "bin" / "ringside", "--completion", "bash")


def test_a_drop_in_command_runs(tree, tmp_path):
    command = tree / "libexec" / "ringside" / "all_reduce_perf_mpi"
    table = succeed("env", "RINGSIDE_BACKEND=mpi", command, "-b", "1K", "-e", "1K", ranks=2, cwd=tmp_path)
    assert "# Out of bounds values : 0 OK" in table


def test_nothing_of_nvidias_is_needed_to_start_and_cupti_is_on_the_run_path(tree):
    for path in (tree / "bin" / "ringside", tree / LIBDIR / "libcupti_kernel_timer.so"):
        assert not re.search(r"^\s*lib(cupti|cuda|nccl|nvidia)", succeed("ldd", path), re.M)
        if (tree / LIBDIR / "libringside_kernels.a").exists():
            run_path = re.search(r"path: \[(.*)]", succeed("readelf", "-d", path))[1].split(":")
            assert run_path[0].startswith("$ORIGIN")
            assert os.path.dirname(CACHE["CUDA_cupti_LIBRARY"]) in run_path


def test_a_consumer_builds_and_runs(tree, tmp_path):
    check_consumer(tree, tmp_path)


def test_only_the_kernels_need_a_toolkit(tree, tmp_path):
    consumer, hidden = SOURCE / "tests" / "consumer", "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON"
    build_against(tree, consumer, tmp_path, hidden, "-DWITH_KERNELS=OFF")
    done = execute(["cmake", "-DWITH_KERNELS=ON", tmp_path])
    assert ("needs CUDA Toolkit" in done.stderr) == (tree / LIBDIR / "libringside_kernels.a").exists()


def test_the_example_backend_builds_and_runs(tree, tmp_path):
    built = build_against(tree, tree / EXAMPLE, tmp_path / "build", "-DCMAKE_CUDA_ARCHITECTURES=80")
    report = run_from(
        tree, tmp_path, "--backend", "plugin", "--plugin", built / "libpull.so", "--size", "4KiB"
    )
    assert {(case["params"]["backend"], case["status"]) for case in report["cases"]} == {("plugin", "ok")}


def test_the_rpm_and_the_archive_hold_what_the_deb_does(tree, tmp_path):
    archive = pack("TGZ", "tar", tmp_path, "ringside-*.tar.gz")
    listed = succeed("tar", "-tf", archive).splitlines()
    assert {name.split("/", 1)[1] for name in listed if not name.endswith("/")} == files_in(tree)

    rpm = pack("RPM", "rpmbuild", tmp_path, "ringside-*.rpm")
    query = ["rpm", "--dbpath", tmp_path / "rpmdb", "--query", "--package", rpm]
    listed = {name.removeprefix("/usr/") for name in succeed(*query, "--list").splitlines()}
    folders = {name for name in listed if (tree / name).is_dir()}
    assert listed - folders == files_in(tree)
    assert not folders & {"bin", "lib", "libexec", "include", "share", "share/doc", "share/zsh"}
    requires = succeed(*query, "--requires")
    assert "libmpi" in requires and "libcupti.so" not in requires


def test_the_conda_recipe_has_this_version():
    recipe = yaml.safe_load((SOURCE / "scripts" / "conda" / "recipe.yaml").read_text())
    assert recipe["package"]["version"] == CACHE["CMAKE_PROJECT_VERSION"]


def clone_of_working_tree(folder):
    """Commits the files as they are to a new repository, so that the source need not be clean, or in git."""
    git = ["git", f"--git-dir={folder / 'origin.git'}", f"--work-tree={SOURCE}"]
    succeed("git", "init", "--quiet", "--bare", folder / "origin.git")
    known = execute(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=SOURCE)
    names = [name for name in known.stdout.split("\0")[:-1] if (SOURCE / name).is_file()]
    succeed(*git, "add", "--", *(names or ["."]), cwd=SOURCE)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    succeed(*git, *author, "commit", "--quiet", "--no-verify", "--message", "Test")
    succeed("git", "clone", "--quiet", (folder / "origin.git").as_uri(), folder / "clone")
    return folder / "clone"


def test_a_clone_builds_without_cuda_and_installs_into_lib64(tmp_path):
    clone = clone_of_working_tree(tmp_path)
    commit = succeed("git", "rev-parse", "--short=10", "HEAD", cwd=clone).strip()
    options = ["-DRINGSIDE_TESTS=OFF", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_INSTALL_LIBDIR=lib64"]
    succeed("cmake", "--preset", "host", *options, cwd=clone)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", len(os.sched_getaffinity(0)))
    succeed("cmake", "--build", "--preset", "host", "--parallel", jobs, cwd=clone, timeout=1500)
    succeed("cmake", "--install", "build/host", "--prefix", tmp_path / "prefix", cwd=clone)
    clone.rename(tmp_path / "gone")
    tree = (tmp_path / "prefix").rename(tmp_path / "moved")

    assert f"commit: {commit}\nCUDA: none" in succeed(tree / "bin" / "ringside", "--version")
    assert not (tree / "lib").exists()
    run_from(tree, tmp_path, "smoke")
    check_consumer(tree, tmp_path / "consumer")
    env = {"PATH": str(tree / "bin"), "PYTHONPATH": str(tree / "share/ringside/scripts/python")}
    done = execute([sys.executable, "-c", "import ringside_timer as r; r.Timer().__enter__()"], env=env)
    assert "NoGpuError: there is no GPU to time: this build has no CUDA" in done.stderr
