"""What a release is built against: conda-forge's builds of what RHEL 8 has and what we bundle."""

import shutil
import subprocess
from pathlib import Path

# This libcurl and ncurses are RHEL 8's releases, so a newer function fails the build. They also
# have no symbol versions, as the programs then demand none: each distribution has its own.
PACKAGES = [
    "sysroot_linux-64=2.28",
    "libcurl=7.61.1",
    "ncurses=6.1",
    "libmicrohttpd=1",
    "snappy=1",
    "zlib",
]


def prepare(work: Path) -> Path:
    """Makes the environment, unless it is there. What was built against another one goes."""
    folder, stamp = work / "toolchain", work / "toolchain.txt"
    if stamp.exists() and stamp.read_text().split() == PACKAGES:
        return folder
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    # GnuTLS and p11-kit read settings and load modules under their prefix. It must not be this
    # folder, which anyone might create on the machine where they run.
    options = ["--relocate-prefix", "/nonexistent", "--override-channels", "-c", "conda-forge"]
    subprocess.run(
        ["micromamba", "create", "-q", "-y", "-p", str(folder), *options, *PACKAGES], check=True
    )
    # conda-forge's is a script that adds libtinfow, which other systems do not have.
    script = folder / "lib/libncursesw.so"
    script.unlink()
    script.symlink_to("libncursesw.so.6")
    for name in "libtinfow.so", "libtinfow.a":
        (folder / "lib" / name).unlink()
    stamp.write_text("\n".join(PACKAGES))
    return folder


def definitions(folder: Path) -> dict[str, str]:
    """For CMake."""
    sysroot = folder / "x86_64-conda-linux-gnu/sysroot"
    # Debian's gcc looks in no lib64. And what libcurl needs in turn is the system's business.
    linking = (
        f'"-B{sysroot}/usr/lib64" "-L{sysroot}/usr/lib64" "-L{sysroot}/lib64" '
        "-Wl,--as-needed,--allow-shlib-undefined,--exclude-libs=libz.a,-z,relro"
    )
    return {
        "CMAKE_SYSROOT": str(sysroot),
        "CMAKE_PREFIX_PATH": str(folder),
        "CMAKE_C_FLAGS": "-fstack-protector-strong",
        **{f"CMAKE_{kind}_LINKER_FLAGS": linking for kind in ("EXE", "SHARED", "MODULE")},
        "CMAKE_INSTALL_LIBDIR": "lib",
        "ZLIB_LIBRARY": str(folder / "lib/libz.a"),
    }
