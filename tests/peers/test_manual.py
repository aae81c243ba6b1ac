"""Runs every block of the README and the docs, each with a network and processes of its own."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

import manual
from harness import JOBGAUGE, ROOT, Terminal, jobgauge, unshared
from scenarios import h200, install

PROMETHEUS = ROOT / "build/monitoring/usr/bin"
# What a worker of Dask's logs if its cluster closes during a heartbeat.
LAST_HEARTBEAT = re.compile(r"during heartbeat\.\nTraceback.*?^\S*CommClosedError: in", re.S | re.M)
SEPARATE = ("--net", "--mount-proc", "--pid", "--fork", "--kill-child")
SETTING = """set -eo pipefail
ip link set lo up
ip address add 127.0.0.2/8 dev lo
echo 127.0.0.1 localhost metrics "$(hostname)" >hosts && mount --bind hosts /etc/hosts
mkdir volume && mount --bind volume /mnt
"""
RECORDED = """jobgauge run -q -- true
JOBGAUGE_DIR=runs/4711 jobgauge run -q -- true
JOBGAUGE_DIR=/mnt/runs jobgauge run -q -- true
jobgauge run -q -o job.jg -- true
"""
# Process 4242 ends when it has a recording beside that of `run`.
UNTIL_ATTACHED = """echo 4241 >/proc/sys/kernel/ns_last_pid
{ until [ "$(ls jobgauge-runs 2>/dev/null | wc -l)" = 2 ]; do sleep 0.1; done; } &
"""
EARLIER_USAGE = """python writer.py; cp blocks.csv 4101.csv; mv blocks.csv 4102.csv
mv run.csv old.csv
python -m jobgauge.usage sub-track analyze --tf old.csv --stf 4101.csv -f pickle -o old.pkl
"""
DEFINED = "import jobgauge\nload = train = lambda: b'x' * 10_000_000\n"


def blocks(*languages):
    """Those for Slurm run in the guest, and two pages' in the release's and workflows' tests."""
    found = [block for block in manual.blocks() if block.language in languages]
    elsewhere = ("install.md", "workflows.md")
    ours = [block for block in found if not block.needs_slurm and block.page not in elsewhere]
    return pytest.mark.parametrize("block", ours, ids=str)


@pytest.fixture(autouse=True)
def furnished(empty_folder, monkeypatch):
    manual.furnish(Path.cwd())
    folders = [ROOT / "build", Path(sys.executable).parent, os.environ["PATH"], "/usr/sbin"]
    monkeypatch.setenv("PATH", ":".join(map(str, folders)))
    monkeypatch.setenv("HOME", os.getcwd())
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")


def shell(script):
    return [*unshared(*SEPARATE), "bash", "-c", SETTING + script]


def run(script, **options):
    done = subprocess.run(shell(script), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Traceback" not in LAST_HEARTBEAT.sub("", done.stderr)
    return done


def test_every_block_is_of_a_kind_that_is_run():
    kinds = {block.language for block in manual.blocks() if block.page != "install.md"}
    assert kinds - {"text"} == {"sh", "console", "python", "c", "yaml", "promql", "diff"}


def run_in_a_terminal(script):
    terminal = Terminal(shell(script))
    os.set_blocking(terminal.fd, False)
    while terminal.process.poll() is None:
        with contextlib.suppress(OSError):
            terminal.type(b"q")
            terminal.shown += os.read(terminal.fd, 1 << 20)
        time.sleep(0.1)
    assert terminal.process.returncode == 0, terminal.finish()


def feed_a_database(script):
    database = f"{PROMETHEUS}/victoria-metrics -httpListenAddr=127.0.0.1:8428 2>log &\n"
    ask = "curl -s --noproxy '*' localhost:8428/api/v1/label/__name__/values"
    run(f"{database}{script}\nuntil {ask} | grep jobgauge_memory; do sleep 0.2; done", timeout=60)


@blocks("sh")
def test_shell(block):
    if targets := re.findall(r"^make (\S+)", block.text, re.MULTILINE):
        # CI runs `make test` itself, and the release tests install from source with pip.
        subprocess.run(["make", "--dry-run", *targets], cwd=ROOT, check=True)
    elif "jobgauge top" in block.text:
        run_in_a_terminal(RECORDED + block.text)
    elif "--remote-write" in block.text:
        feed_a_database(block.text)
    elif "attach 4242" in block.text:
        run(UNTIL_ATTACHED + block.text)
    elif block.page == "ci.md":
        gpu = install([h200(util=90)]) | {"CUDA_VISIBLE_DEVICES": "0"}
        jobgauge("run", "-o", "before.jg", "--", "python", "train.py", env=gpu)
        setting = "cp before.jg after.jg; GITHUB_STEP_SUMMARY=summary.md; touch summary.md\n"
        assert "within" in run(setting + block.text + "\ncat summary.md").stdout
    elif block.page == "gpu-tracker.md":
        (writer,) = (b for b in manual.blocks() if (b.page, b.language) == (block.page, "python"))
        Path("writer.py").write_text(writer.text)
        run(EARLIER_USAGE + block.text)
    else:
        run(RECORDED + block.text)


def shape(line):
    """Its first word, unless that is a figure."""
    return re.match(r"\W*([A-Za-z#]*)", line)[1]


@blocks("console")
def test_sessions_print_what_is_shown(block):
    command, *shown = block.text.splitlines()
    done = run(command.removeprefix("$ "))
    printed = (done.stdout + done.stderr).splitlines()
    assert set(map(shape, shown)) <= {"", *map(shape, printed)}


@blocks("python")
def test_python(block):
    Path("block.py").write_text(DEFINED + block.text)
    run(RECORDED + "python block.py")


@blocks("c")
def test_c(block):
    include, body = block.text.split("\n", 1)
    Path("job.c").write_text(f"{include}\nint main(void) {{\n{body}}}\n")
    link = f"-I{ROOT}/include -L{ROOT}/build -Wl,-rpath,{ROOT}/build -ljobgauge"
    run(f"cc -Wall -Werror job.c {link} && jobgauge run -- ./a.out")
    assert json.loads(jobgauge("report", "--json").stdout)["phases"][0]["name"] == "epoch"


@blocks("yaml")
def test_yaml(block):
    document = yaml.safe_load(block.text)
    if "scrape_configs" in document:
        Path("config.yml").write_text(block.text)
        run(f"{PROMETHEUS}/promtool check config --syntax-only config.yml")
        return
    kubernetes_validate.validate(document, kubernetes_validate.latest_version(), strict=True)
    (container,) = document["spec"]["template"]["spec"]["containers"]
    variables = {each["name"]: each["value"] for each in container["env"]}
    environment = os.environ | variables | {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    done = run("exec " + shlex.join(container["command"]), env=environment)
    assert "resources: {requests:" in done.stderr
    assert "finished in" in jobgauge("report", "volume/runs", program=JOBGAUGE).stdout


@blocks("promql")
def test_queries(block):
    rules = [
        {"record": f"query{i}", "expr": line} for i, line in enumerate(block.text.splitlines())
    ]
    Path("rules.yml").write_text(json.dumps({"groups": [{"name": "manual", "rules": rules}]}))
    run(f"{PROMETHEUS}/promtool check rules rules.yml")


def test_the_patches_add_a_figure_and_a_finding():
    for name in ("CMakeLists.txt", "LICENSE", "cmake", "include", "python", "src", "web"):
        subprocess.run(["cp", "-r", ROOT / name, "."], check=True)
    for block in manual.blocks():
        if block.language == "diff":
            subprocess.run(["git", "apply", "-"], input=block.text, text=True, check=True)
    configure = "cmake -B build -DCMAKE_BUILD_TYPE=None -DJOBGAUGE_WERROR=ON"
    configure += "".join(f" -D{part}_library=OFF" for part in ("serve", "push", "top"))
    Path("root/proc").mkdir(parents=True)
    Path("root/proc/stat").write_text("procs_running 9999\n")
    job = "JOBGAUGE_SYSROOT=$PWD/root build/jobgauge run -- sleep 2.5"
    done = run(f"{configure} && make -C build -j2 jobgauge && {job}")
    assert "The machine was crowded." in done.stderr
    assert "Crowd    peak 9999" in done.stderr
    assert '"peak_crowd": 9999' in run("build/jobgauge report --json").stdout
    assert '"text": "peak 9999"' in run("build/jobgauge report --html -").stdout
