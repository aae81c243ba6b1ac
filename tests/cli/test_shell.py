"""The man pages as mandoc shows them, and completion as real shells do it on a terminal."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, SANITIZED, Terminal, jobgauge, require

SHARE = ROOT / "build/share"
COMMANDS = re.findall(r"^  (\w+)  +[A-Z]", jobgauge("--help").stdout, re.MULTILINE)
BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"
BASH, ZSH = ["bash", "--norc", "--noprofile"], ["zsh", "-f"]
COMPINIT = "autoload compinit; compinit -D -u"
# A shell, what else it needs, and how it comes by the script.
SHELLS = {
    "bash": (BASH, "/bin", 'eval "$(jobgauge completion bash)"'),
    "bash-completion": (BASH, BASH_COMPLETION, f"XDG_DATA_DIRS='{SHARE}'; . {BASH_COMPLETION}"),
    "zsh": (ZSH, "/bin", f'{COMPINIT}; eval "$(jobgauge completion $0)"'),
    "zsh-fpath": (ZSH, "/bin", f"fpath+=('{SHARE}/zsh/site-functions'); {COMPINIT}"),
}
COMPLETED = {
    "repo\t": ["report"],
    "--v\t": ["--version"],
    "manu\t": ["manu"],
    "help att\t": ["help", "attach"],
    "export --format c\t": ["export", "--format", "csv"],
    "export --format=c\t": ["export", "--format=csv"],
    "export -f c\t": ["export", "-f", "csv"],
    "report my\t": ["report", "my job.jg"],
    "report my\\ j\t": ["report", "my job.jg"],
    "compare a.jg --json res\tol\t": ["compare", "a.jg", "--json", "results/old.jg"],
    "serve --token-file my\\ n\t": ["serve", "--token-file", "my notes.txt"],
    "serve --dir r\tx": ["serve", "--dir", "results/x"],
    "run --on memory-c\tstop": ["run", "--on", "memory-critical=stop"],
    "run --on=gpu-idle=signal:HUP --pyt\t": ["run", "--on=gpu-idle=signal:HUP", "--python"],
    "run --on gpu-idle=signal:HUP --pyt\t": ["run", "--on", "gpu-idle=signal:HUP", "--python"],
    "run -i res\t": ["run", "-i", "res"],
    "run -q -- simula\t": ["run", "-q", "--", "simulate-it"],
    "run -i 1 simula\t": ["run", "-i", "1", "simulate-it"],
    "run -- simulate-it my\\ n\t": ["run", "--", "simulate-it", "my notes.txt"],
    "run simulate-it --pyt\t": ["run", "simulate-it", "--pyt"],
    "mark b\tg\t": ["mark", "begin", "g"],
    "monitor -m al\t": ["monitor", "-m", "all"],
    "monitor -m ram_ut\t": ["monitor", "-m", "ram_util"],
    "completion z\t": ["completion", "zsh"],
}


def options_of(command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", jobgauge(command, "--help").stdout, re.M)


def words_of(text):
    return re.findall(r"[^\s`.]+", text)


def shown(page):
    require(shutil.which("mandoc"), "mandoc")
    path = SHARE / f"man/man1/{page}.1"
    subprocess.run(["mandoc", "-T", "lint", "-W", "warning", path], check=True)
    text = subprocess.check_output(["mandoc", "-T", "utf8", path], encoding="utf-8")
    return re.sub(".\b", "", text).replace("\N{NO-BREAK SPACE}", " ")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_man_page_says_all_that_the_help_does(command):
    text = jobgauge(command, "--help").stdout.removeprefix("Usage:")
    page = shown(f"jobgauge-{command}")
    rest = iter(words_of(page))
    assert all(word in rest for word in words_of(re.sub("(?m)^(Options|Examples):$", "", text)))
    for example in text.partition("Examples:\n")[2].splitlines():
        assert example in page


def test_the_first_page_leads_to_the_others():
    page = shown("jobgauge")
    assert re.findall(r"jobgauge-(\w+)\(1\)", page) == COMMANDS
    assert jobgauge("--version").stdout.strip() in page


def test_the_files_of_the_build_are_what_the_command_writes():
    assert jobgauge("manual", "new/man1", program=SANITIZED).returncode == 0
    for path in (SHARE / "man/man1").iterdir():
        assert Path("new/man1", path.name).read_text() == path.read_text()
    scripts = {"bash": "bash-completion/completions/jobgauge", "/bin/zsh": "zsh/*/_jobgauge"}
    for shell, pattern in scripts.items():
        done = jobgauge("completion", shell, program=SANITIZED)
        assert done.stdout == next(SHARE.glob(pattern)).read_text()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["completion"], 2, "bash or zsh"),
        (["completion", "fish"], 2, "bash or zsh"),
        (["manual", "/dev/null/x"], 1, "cannot write /dev/null/x/jobgauge.1"),
    ],
)
def test_mistakes(arguments, code, message):
    done = jobgauge(*arguments, program=SANITIZED)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr


@pytest.mark.parametrize("name", SHELLS)
def test_the_tab_key(name):
    command, needed, loading = SHELLS[name]
    require(shutil.which(command[0]) and os.path.exists(needed), name)
    Path("results").mkdir()
    Path("bin").mkdir()
    for file in "my job.jg", "my notes.txt", "readme", "results/old.jg", "bin/simulate-it":
        Path(file).touch(0o755)
    path = f"{os.getcwd()}/bin:{ROOT / 'build'}:/usr/bin:/bin"
    shell = Terminal(command, 300, PATH=path, HOME=os.getcwd(), INPUTRC="/dev/null", PS1="ready>")

    def enter(line):
        shell.expect(b"ready>")
        shell.type(f"{line}\n".encode())

    def completed(keys):
        enter(f"jobgauge {keys}")
        output = shell.expect(b"{end}").decode()
        assert "_jobgauge" not in output, output
        return re.findall(r"\{word\}(.*)\r\n", output)

    try:
        enter(loading)
        enter("""jobgauge() { for x; do printf '{%s}%s\\n' word "$x"; done; printf '{%s}' end; }""")
        assert {keys: completed(keys) for keys in COMPLETED} == COMPLETED
        for subcommand in COMMANDS:
            options = options_of(subcommand)
            stems = {x[:-1]: x for x in options if sum(y.startswith(x[:-1]) for y in options) == 1}
            assert stems
            for stem, option in stems.items():
                assert completed(f"{subcommand} {stem}\t")[1].rstrip("=") == option
    finally:
        shell.process.kill()
        shell.finish()
