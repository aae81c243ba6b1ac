"""Builds on other people's machines: by pip, and for arm64. CI has time for one of them."""

import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from harness import ROOT
from user import artefact, check_job_and_report, check_manual_and_completion, check_python_api

PARTS = {"serve": "libmicrohttpd-dev", "push": "libcurl4-openssl-dev", "top": "libncurses-dev"}
# The wheel's build has shown that the optimiser takes the code.
QUICKLY = "-DCMAKE_C_FLAGS_RELEASE=-O0"


@pytest.mark.soak
def test_the_sdist_builds_every_part_that_it_can(user):
    user.pip_install(user.receive(artefact("jobgauge-*.*.?.tar.gz")), CMAKE_ARGS=QUICKLY)
    check_job_and_report(user)
    check_python_api(user)
    check_manual_and_completion(user)
    with user.serving("jobgauge", "serve", "--dir", "collected") as url:
        user.run("jobgauge", "push", "a.jg", "--to", url)
    assert user.report("collected")["outcome"]["kind"] == "memory_error"


def test_pip_builds_from_git_with_no_library_but_zlib(user, tmp_path):
    subprocess.run(
        ["git", "bundle", "create", "-q", tmp_path / "git", "HEAD"], cwd=ROOT, check=True
    )
    user.run("git", "clone", "-q", user.receive(tmp_path / "git"), "clone")
    zlib = user.run("cc", "-print-file-name=libz.so").strip()
    hidden = [f"CMAKE_FIND_ROOT_PATH={user.home}/nothing", "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    options = [f"-D{each}" for each in [*hidden, f"ZLIB_LIBRARY={zlib}"]]
    options += ["-DJOBGAUGE_DYGRAPHS_DIR=/nonexistent", QUICKLY]
    user.pip_install(f"git+file://{user.home}/clone", CMAKE_ARGS=" ".join(options))
    check_job_and_report(user)
    check_python_api(user)
    for name, package in PARTS.items():
        done = user.attempt("jobgauge", name)
        assert done.returncode == 1
        assert f"built without `{name}`: install {package}" in done.stderr


@pytest.mark.soak
def test_every_part_compiles_for_arm64_without_a_warning():
    done = subprocess.run([ROOT / "tools/arm64"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    parts = [f"jobgauge-{name}" for name in PARTS]
    for name in "jobgauge", *parts, "libjobgauge.so", "python/jobgauge/_native.abi3.so":
        with open(ROOT / "build/arm64" / name, "rb") as file:
            assert ELFFile(file)["e_machine"] == "EM_AARCH64"
