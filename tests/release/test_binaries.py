"""The wheel and the tarball, installed and used."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import manual
from harness import ROOT, wait_until
from remote_write import Receiver
from test_links import PAGES, dead_links
from user import (
    PYTHON,
    SYSROOT,
    TOOLCHAIN,
    artefact,
    check_job_and_report,
    check_manual_and_completion,
    check_python_api,
)

DYGRAPHS = Path("/usr/share/javascript/dygraphs/dygraph.min.js")


def check_collecting(user, serve, push, folder):
    user.record("sent.jg")
    user.make_certificate("other")
    with user.serving(*serve, "--dir", folder, *user.make_certificate("cert")) as url:
        assert url.startswith("https://")
        refusal = user.attempt(*push, "sent.jg", "--to", url, "--ca-file", "other").stderr
        assert "name a certificate to trust" in refusal
        user.run(*push, "sent.jg", "--to", url, "--ca-file", "cert")
    (stored,) = (user.home / folder).glob("*.jg")
    assert stored.read_bytes() == (user.home / "sent.jg").read_bytes()


def check_remote_write(user, push):
    user.record("metrics.jg")
    with Receiver() as receiver:
        user.run(*push, "metrics.jg", "--remote-write", receiver.url)
        receiver.shutdown()
    assert any("memory" in dict(labels)["__name__"] for labels in receiver.series())


def check_top(user, top, **environment):
    user.record("shown.jg")
    near, far = os.openpty()
    os.set_blocking(near, False)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), far)
    options = user.options(TERM="xterm", LINES="30", COLUMNS="100", **environment)
    with (
        open(near, "r+b", buffering=0) as terminal,
        subprocess.Popen([*top, "shown.jg"], **streams, **options) as process,
    ):
        shown = bytearray()

        def has_shown(text):
            shown.extend(terminal.read(1 << 16) or b"")
            return text in shown

        try:
            wait_until(lambda: has_shown(b"sleep 0.2"))
            terminal.write(b"q")
            wait_until(lambda: has_shown(b"\x1b[?1049l"))  # It leaves the whole screen.
            assert process.wait(20) == 0
        finally:
            process.kill()
            os.close(far)
            print(bytes(shown))  # for when it fails
        assert b"version information" not in shown


def test_a_job_and_its_report(installed):
    assert (installed.prefix / "bin/jobgauge").read_bytes()[:4] == b"\x7fELF"
    check_job_and_report(installed)


def test_the_python_api(wheel):
    check_python_api(wheel)
    (package,) = wheel.prefix.glob("lib/*/site-packages/jobgauge")
    assert {"py.typed", "_native.pyi"} <= {path.name for path in package.iterdir()}


def test_pytest_finds_the_plugin(wheel):
    wheel.run("python", "-m", "pip", "install", "--no-compile", "--target", "tools", "pytest")
    test = "import pytest\n@pytest.mark.max_memory('9M')\ndef test_it(): b'x' * (50 << 20)"
    (wheel.home / "test_it.py").write_text(test)
    # pytest warns of a plugin's package that was imported before it, as --python does.
    command = ["jobgauge", "run", "--python", "-o", "pytest.jg", "--", "python", "-m", "pytest"]
    command += ["-Werror", "--strict-markers", "test_it.py"]
    assert "over max_memory of 9.00 MiB" in wheel.attempt(*command, PYTHONPATH="tools").stdout


def test_pip_brings_the_library_that_reads_text_files(wheel):
    (wheel.home / "c.json").write_text('{"ram_unit": "bytes"}', encoding="utf-16")
    shown = wheel.run("python", "-m", "jobgauge.usage", "--tconfig=c.json", "-e", "true")
    assert "Unit: bytes" in shown


def test_the_tarball_names_that_library_where_it_is_missing(tarball):
    (tarball.home / "c.json").write_text("{}")
    command = [PYTHON, "-S", "-m", "jobgauge.usage", "-e", "true"]  # -S: no site-packages
    path = str(tarball.prefix / "lib/jobgauge/python")
    tarball.run(*command, PYTHONPATH=path)
    done = tarball.attempt(*command, "--tconfig=c.json", PYTHONPATH=path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.endswith("pip install charset-normalizer\n")


def test_the_python_package_and_c_library_of_the_tarball(tarball):
    check_python_api(tarball, PYTHON, PYTHONPATH=str(tarball.prefix / "lib/jobgauge/python"))
    library = tarball.prefix / "lib"
    source = tarball.receive(ROOT / "examples/phases.c")
    linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-ljobgauge"]
    tarball.run("cc", source, f"-I{tarball.prefix}/include", *linking)
    tarball.run("jobgauge", "run", "-o", "c.jg", "./a.out")
    assert [phase["name"] for phase in tarball.report("c.jg")["phases"]] == ["set up", "sweep"]


def test_the_manual_and_completion(installed):
    check_manual_and_completion(installed)


def test_no_link_of_its_manual_is_dead(tarball):
    folder = (tarball.prefix / "share/doc/jobgauge").resolve()
    pages = [folder / page.relative_to(ROOT) for page in PAGES]
    assert [link for page in pages for link in dead_links(page, folder)] == []


def test_the_lines_in_the_docs(tarball):
    blocks = [block for block in manual.blocks() if block.page == "install.md"]
    profile, bash, zsh = (block.text for block in blocks)
    use = "jobgauge run -q python3 -c 'import jobgauge'; pkg-config --modversion jobgauge"
    version = tarball.run("sh", "-ec", profile + use, PATH="/usr/bin", folder=str(tarball.prefix))
    assert tarball.run("jobgauge", "--version") == f"jobgauge {version}"
    assert "_jobgauge" in tarball.run("bash", "-ec", f"{bash}complete -p jobgauge")
    assert tarball.run("zsh", "-fc", f"{zsh}print $_comps[jobgauge]") == "_jobgauge\n"


def test_serve_with_tls_and_push(installed):
    check_collecting(installed, ["jobgauge", "serve"], ["jobgauge", "push"], "collected")


def test_a_job_that_pushes_itself(installed):
    with installed.serving("jobgauge", "serve", "--dir", "live") as url:
        installed.run("jobgauge", "run", "-o", "own.jg", "--push", url, "true")
        recording = (installed.home / "own.jg").read_bytes()
        wait_until(lambda: recording in [x.read_bytes() for x in installed.home.glob("live/*.jg")])


def test_remote_write(installed):
    check_remote_write(installed, ["jobgauge", "push"])


def test_each_part_loads_the_libraries_meant_for_it(installed):
    def loaded(*command):
        lines = installed.attempt("jobgauge", *command, LD_DEBUG="libs").stderr.splitlines()
        paths = [Path(x.partition("calling init: ")[2]) for x in lines if "calling init: " in x]
        return {x.name for x in paths if x.resolve().is_relative_to(installed.prefix)}

    bundled = {path.name for path in installed.prefix.glob("lib/**/jobgauge/lib*.so.*")}
    assert loaded("serve", "--max-size=0") == bundled - {"libsnappy.so.1"}
    assert loaded("push", "missing.jg", "--remote-write", "127.0.0.1:1") == {"libsnappy.so.1"}


def test_top(installed):
    check_top(installed, ["jobgauge", "top"])


def test_the_page_has_its_charts(installed):
    installed.record("page.jg")
    installed.run("jobgauge", "report", "--html", "page.html", "page.jg")
    script = DYGRAPHS.read_bytes()
    piece = script[len(script) // 2 :][:60]
    assert piece in (installed.home / "page.html").read_bytes()
    # And not just because this machine has them.
    assert piece in (installed.prefix / "bin/jobgauge").read_bytes()


@pytest.mark.parametrize(
    ("options", "folder"),
    [(["--target", "packages"], "packages"), (["--user", "--break-system-packages"], ".local")],
)
def test_other_places_that_pip_installs_into(wheel, user, options, folder):
    (pip,) = wheel.prefix.glob("lib/*/site-packages/pip")
    user.run(PYTHON, pip, "install", "--no-deps", *options, user.receive(artefact("*.whl")))
    user.use(user.home / folder)
    check_job_and_report(user)
    check_collecting(user, ["jobgauge", "serve"], ["jobgauge", "push"], "collected")


def test_on_the_glibc_libcurl_and_ncurses_of_rhel_8(tarball):
    """Its loader starts each program, with none of this machine's libraries."""
    old, theirs = tarball.home / "old", tarball.prefix / "lib/jobgauge"
    old.mkdir(0o755)
    for path in *SYSROOT.glob("lib64/*.so.*"), *TOOLCHAIN.glob("lib/*.so.*"):
        is_ours = (theirs / path.name).exists() or path.name.startswith("libtinfow")
        if not is_ours and path.suffix != ".py":
            shutil.copy(path, old)
    # conda-forge's ncursesw knows the terminal library by another name.
    (old / "libtinfo.so.6").unlink()
    shutil.copy(TOOLCHAIN / "lib/libtinfow.so.6", old)
    (old / "libtinfo.so.6").symlink_to("libtinfow.so.6")
    loader = [old / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", old]
    programs = {x: tarball.prefix / f"bin/jobgauge-{x}" for x in ("serve", "push", "top")}
    programs["jobgauge"] = tarball.prefix / "bin/jobgauge"
    for program in programs.values():
        paths = tarball.run(*loader, "--list", program).split(" => ")[1:]
        assert paths
        assert all(path.startswith((str(tarball.home), "/lib64/ld-")) for path in paths)
    assert "version 2.28" in tarball.run(*loader, old / "libc.so.6")

    job = [PYTHON, "-c", "bytearray(b'x') * (200 << 20)"]
    assert (
        "Memory" in tarball.attempt(*loader, programs["jobgauge"], "run", "-oold.jg", *job).stderr
    )
    report = ["report", "--json", "old.jg"]
    assert tarball.run(*loader, programs["jobgauge"], *report) == tarball.run("jobgauge", *report)
    assert tarball.report("old.jg")["memory"]["peak_bytes"] > 200 << 20
    check_collecting(tarball, [*loader, programs["serve"]], [*loader, programs["push"]], "by-old")
    check_remote_write(tarball, [*loader, programs["push"]])
    check_top(tarball, [*loader, programs["top"]], TERMINFO="/lib/terminfo")
