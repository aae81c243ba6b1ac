"""An ordinary user, who knows nothing of the checkout."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from harness import NOBODY, ROOT, started

DIST = ROOT / "dist"
TOOLCHAIN = ROOT / "build/release/toolchain"
SYSROOT = TOOLCHAIN / "x86_64-conda-linux-gnu/sysroot"
PYTHON = "/usr/bin/python3"
MIB = 1 << 20
JOB = "data = bytearray(b'x') * (200 << 20); print('done'); raise SystemExit(3)"
API = """
import json, jobgauge, jobgauge.memory, jobgauge.profiling, jobgauge.usage
with jobgauge.track() as run, jobgauge.phase("load"):
    data = bytearray(b"x") * (100 << 20)
print(json.dumps([jobgauge.__file__, jobgauge.__version__, run.summary()]))
"""


def artefact(pattern):
    (path,) = DIST.glob(pattern)
    return path


class User:
    def __init__(self, home):
        self.home = Path(home)
        # The way to the package index is all that is passed on.
        passed = ("pip_", "http_proxy", "https_proxy", "no_proxy")
        self.environment = {k: v for k, v in os.environ.items() if k.lower().startswith(passed)}
        self.environment |= {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        self.identity = {}
        if os.getuid() == 0:
            self.identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(home, NOBODY, NOBODY)

    def options(self, **environment):
        return {"cwd": self.home, "env": self.environment | environment, **self.identity}

    def attempt(self, *command, **environment):
        return subprocess.run(
            command, capture_output=True, text=True, **self.options(**environment)
        )

    def run(self, *command, **environment):
        done = self.attempt(*command, **environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def receive(self, path):
        copy = self.home / path.name
        copy.write_bytes(path.read_bytes())
        copy.chmod(0o644)
        return copy

    def use(self, prefix):
        self.prefix = prefix
        self.environment["PATH"] = f"{prefix}/bin:/usr/bin:/bin"

    def pip_install(self, *arguments, **environment):
        self.run(PYTHON, "-m", "venv", "a venv")
        self.use(self.home / "a venv")
        self.run("python", "-m", "pip", "install", *arguments, **environment)

    def report(self, path):
        return json.loads(self.run("jobgauge", "report", "--json", path))

    def record(self, path):
        self.run("jobgauge", "run", "--overwrite", "-i", "10ms", "-o", path, "sleep", "0.2")

    @contextlib.contextmanager
    def serving(self, *command):
        """Gives the URL of the collector that `command` starts."""
        with started([*command, "--listen", "127.0.0.1:0"], **self.options()) as process:
            url = process.stdout.readline().strip()
            assert url, process.stderr.read()
            yield url

    def make_certificate(self, name):
        """Returns the options with which `serve` uses it."""
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
        subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        self.run(*command.split(), *subject, "-keyout", f"{name}.key", "-out", name)
        return ["--tls-cert", name, "--tls-key", f"{name}.key"]


def check_job_and_report(user):
    done = user.attempt("jobgauge", "run", "--", PYTHON, "-c", JOB)
    assert (done.returncode, done.stdout) == (3, "done\n"), done.stderr
    assert "Memory" in done.stderr
    summary = user.report("jobgauge-runs")
    assert summary["outcome"]["exit_code"] == 3
    assert 200 * MIB < summary["memory"]["peak_bytes"] < 240 * MIB
    # In an interpreter that has no package of ours.
    user.attempt("jobgauge", "run", "--python", "-o", "a.jg", PYTHON, "-c", "bytearray(1 << 50)")
    assert user.report("a.jg")["outcome"]["kind"] == "memory_error"
    user.run("sh", "-c", 'ln -sf "$(command -v jobgauge)" time')
    done = user.attempt("./time", "-q", "-f", "%x %M", PYTHON, "-c", JOB)
    assert done.returncode == int(done.stderr.split()[0]) == 3
    assert int(done.stderr.split()[1]) > 200 * 1024


def check_python_api(user, python="python", **environment):
    path, version, summary = json.loads(
        user.run(python, "-c", API, PATH=f"{user.prefix}/bin", **environment)
    )
    assert Path(path).is_relative_to(user.home)
    assert user.run("jobgauge", "--version") == f"jobgauge {version}\n"
    assert [phase["name"] for phase in summary["phases"]] == ["load"]
    assert summary["memory"]["peak_bytes"] > 100 * MIB


def check_manual_and_completion(user):
    """man finds the pages through the PATH alone."""
    assert "--memory-limit" in user.run("man", "jobgauge-run")
    scripts = {
        "bash": "bash-completion/completions/jobgauge",
        "zsh": "zsh/site-functions/_jobgauge",
    }
    for shell, path in scripts.items():
        assert (user.prefix / "share" / path).read_text() == user.run(
            "jobgauge", "completion", shell
        )
