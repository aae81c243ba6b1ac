"""Builds the wheel, the sdist and the tarball into dist/. One compilation serves both binaries."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import bundle
import toolchain

ROOT = Path(__file__).resolve().parents[2]
WORK, DIST = ROOT / "build/release", ROOT / "dist"
PLATFORM = "manylinux_2_28_x86_64"
FROM_THE_SYSTEM = ["libcurl.so.4", "libncursesw.so.6", "libtinfo.so.6"]


def run(*command: str | Path) -> None:
    """Shows what it printed only if it fails."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise SystemExit(done.stdout)


def build_wheel(tools: Path, staging: Path) -> None:
    definitions = toolchain.definitions(tools) | {"JOBGAUGE_BUNDLE": str(WORK / "bundle")}
    settings = [f"-Ccmake.define.{name}={value}" for name, value in definitions.items()]
    build = [sys.executable, "-m", "build", "--no-isolation", str(ROOT)]
    run(*build, "--sdist", "-o", DIST)
    run(*build, "--wheel", "-o", staging, f"-Cbuild-dir={WORK / 'cmake'}", *settings)
    # It gives the platform's tag only to a wheel that keeps to its libraries and symbols.
    options = ["--only-plat", "--plat", PLATFORM, *(f"--exclude={x}" for x in FROM_THE_SYSTEM)]
    run("auditwheel", "repair", *options, "-w", DIST, *staging.glob("*.whl"))


def build_tarball(staging: Path) -> None:
    (sdist,) = DIST.glob("*.tar.gz")
    name = sdist.name.replace(".tar.gz", "-linux-x86_64")
    options = ["--component", "prefix", "--strip", "--prefix", str(staging / name)]
    run("cmake", "--install", WORK / "cmake", *options)
    neutral = ["--owner=0", "--group=0", "--numeric-owner", "--mode=a+rX,go-w", "--sort=name"]
    run("tar", "-czf", DIST / f"{name}.tar.gz", *neutral, "-C", staging, name)


def main() -> None:
    if platform.machine() != "x86_64":
        raise SystemExit(
            "Releases are built on x86-64. Here, use `make install` or `pip install .`"
        )
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    os.umask(0o022)
    tools = toolchain.prepare(WORK)
    bundle.gather(tools, WORK / "bundle")
    staging = WORK / "staging"
    for folder in staging, DIST:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    (DIST / ".gitignore").write_text("*\n")
    build_wheel(tools, staging)
    build_tarball(staging)
    for path in sorted(DIST.glob("jobgauge*")):
        print(f"{path.stat().st_size / 1e6:5.1f} MB  {path.relative_to(ROOT)}")


main()
