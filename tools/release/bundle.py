"""The libraries that a release carries, and the licences of all that it holds of others."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

WANTED = ["libmicrohttpd.so.12", "libsnappy.so.1"]
# Every manylinux system has these, and another copy would clash with its own.
SYSTEMS = re.compile(r"(libc|libm|libdl|librt|libpthread|libstdc\+\+|libgcc_s|ld-linux.*)\.so")
COMPILED_IN = ["lib/libz.a"]
# Their packages name a version of the LGPL that their sources do not.
LICENCES = {
    "libidn2": "GPL-2.0-or-later OR LGPL-3.0-or-later",
    "libmicrohttpd": "LGPL-2.1-or-later",
}
DYGRAPHS = Path("/usr/share/doc/libjs-dygraphs/copyright")
COMMON = Path("/usr/share/common-licenses")
NOTICE = """\
jobgauge itself is under the MIT licence. This build also holds the work below, whose licences are
in the folders beside this file. Where there is a choice, it is used under the LGPL.

The shared libraries, in lib/jobgauge, are conda-forge's builds, with their symbol tables stripped.
They are loaded at run time, and you may replace them. zlib and dygraphs are compiled in.
"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def with_their_needs(folder: Path, names: list[str]) -> list[str]:
    found = list(names)
    for name in found:
        needs = output("patchelf", "--print-needed", folder / name).split()
        found += [need for need in needs if need not in found and not SYSTEMS.match(need)]
    return found


def add_licence(package: dict[str, Any], licences: Path) -> str:
    """Returns the package's entry in the notice."""
    info, folder = Path(package["extracted_package_dir"]) / "info", licences / package["name"]
    shutil.copytree(info / "licenses", folder)
    recipes = [info / "recipe" / name for name in ("rendered_recipe.yaml", "meta.yaml")]
    recipe = "".join(path.read_text() for path in recipes if path.exists())
    source = re.search(r"\w+://[^\s{]+\.tar\.\w+", recipe)
    if not source:
        raise SystemExit(f"The recipe in {info} names no source, which the notice must")
    return (
        f"\n{package['name']} {package['version']}, build {package['build']}\n"
        f"  Licence: {LICENCES.get(package['name'], package['license'])}\n  Source: {source[0]}\n"
    )


def gather(toolchain: Path, bundle: Path) -> None:
    """Fills bundle/lib and bundle/licenses."""
    shutil.rmtree(bundle, ignore_errors=True)
    licences = bundle / "licenses"
    (bundle / "lib").mkdir(parents=True)
    names = with_their_needs(toolchain / "lib", WANTED)
    for name in names:
        output("strip", "--strip-unneeded", "-o", bundle / "lib" / name, toolchain / "lib" / name)

    notice = NOTICE
    files = {*COMPILED_IN, *(f"lib/{name}" for name in names)}
    for path in sorted(toolchain.glob("conda-meta/*.json")):
        package = json.loads(path.read_text())
        if files.intersection(package["files"]):
            notice += add_licence(package, licences)
    (licences / "dygraphs").mkdir()
    shutil.copy(DYGRAPHS, licences / "dygraphs")
    # Not every package has all the texts that its licence refers to.
    (licences / "gnu").mkdir()
    for name in "GPL-2", "GPL-3", "LGPL-2.1", "LGPL-3":
        shutil.copy(COMMON / name, licences / "gnu")
    version = output("dpkg-query", "--showformat=${Version}", "--show", "libjs-dygraphs")
    notice += f"\ndygraphs {version}\n  Licence: MIT\n  Source: Debian's package of that name\n"
    (licences / "THIRD-PARTY.txt").write_text(notice)
