"""What the wheel and the tarball hold, and what they demand of a system."""

import io
import re
import tarfile
import zipfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from harness import ROOT
from user import artefact

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0"}
LOADER = "ld-linux-x86-64.so.2"
BEYOND_GLIBC = {
    "jobgauge-push": {"libcurl.so.4", "libz.so.1"},
    "jobgauge-top": {"libncursesw.so.6", "libtinfo.so.6"},
    "libsnappy.so.1": {"libstdc++.so.6"},
}
# As in RHEL 8. Versions of any other kind differ between distributions.
NEWEST = {"GLIBC": "2.28", "GLIBCXX": "3.4.24", "CXXABI": "1.3.11", "ZLIB": "1.2.9"}
PACKAGE_OF = {"hogweed": "nettle"}


@pytest.fixture(scope="module", params=["wheel", "tarball"])
def files(request):
    if request.param == "wheel":
        with zipfile.ZipFile(artefact("*.whl")) as wheel:
            return {Path(name): wheel.read(name) for name in wheel.namelist()}
    with tarfile.open(artefact("*-linux-x86_64.tar.gz")) as tar:
        return {Path(each.name): tar.extractfile(each).read() for each in tar if each.isfile()}


def binaries(files):
    return {
        path: ELFFile(io.BytesIO(data)) for path, data in files.items() if data[:4] == b"\x7fELF"
    }


def bundled(files):
    return {x.name for x in binaries(files) if x.parent.name == "jobgauge" and x.name[:3] == "lib"}


def numbers(version):
    return [int(number) for number in version.split(".")]


def test_the_wheel_is_for_any_python_on_glibc_2_28():
    assert re.fullmatch(
        r"jobgauge-[\d.]+-cp310-abi3-manylinux_2_28_x86_64\.whl", artefact("*.whl").name
    )


def test_it_needs_no_more_of_a_system_than_is_promised(files):
    ours = bundled(files)
    found = binaries(files)
    assert {"jobgauge", "jobgauge-serve", *BEYOND_GLIBC} <= {path.name for path in found}
    for path, elf in found.items():
        tags = list(elf.get_section_by_name(".dynamic").iter_tags())
        needed = {tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"}
        assert needed - {LOADER, *GLIBC, *ours} == BEYOND_GLIBC.get(path.name, set()), path
        for tag in tags:
            for folder in getattr(tag, "rpath", getattr(tag, "runpath", "$ORIGIN")).split(":"):
                assert folder.startswith("$ORIGIN"), path
        for library, versions in elf.get_section_by_name(".gnu.version_r").iter_versions():
            for version in () if library.name in ours else versions:
                kind, _, number = version.name.partition("_")
                assert kind in NEWEST, (path, version.name)
                assert numbers(number) <= numbers(NEWEST[kind]), (path, version.name)


def test_the_extension_exports_nothing_that_could_clash(files):
    (elf,) = [elf for path, elf in binaries(files).items() if path.name == "_native.abi3.so"]
    symbols = elf.get_section_by_name(".dynsym").iter_symbols()
    assert [each.name for each in symbols if each["st_shndx"] != "SHN_UNDEF"] == ["PyInit__native"]


def test_no_file_leads_to_where_it_was_built(files):
    assert [path for path, data in files.items() if bytes(ROOT / "build") in data] == []


def test_all_that_is_bundled_has_its_licence_and_source(files):
    (notice,) = [path for path in files if path.name == "THIRD-PARTY.txt"]
    entries = re.findall(r"(\S+) .*\n  Licence: \S.*\n  Source: \S", files[notice].decode())
    names = [re.match(r"lib(.*)\.so", name)[1] for name in bundled(files)]
    wanted = {"zlib", "dygraphs", *(PACKAGE_OF.get(name, name) for name in names)}
    assert {entry.removeprefix("lib") for entry in entries} == wanted
    for entry in entries:
        texts = [data for path, data in files.items() if path.parent == notice.parent / entry]
        assert any(b"copyright" in text.lower() for text in texts), entry
    for name in re.findall(r"L?GPL-\d\.\d", files[notice].decode()):
        assert notice.parent / "gnu" / name.removesuffix(".0") in files
    assert (ROOT / "LICENSE").read_bytes() in files.values()
