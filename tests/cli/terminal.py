"""A real terminal, in which a test runs `jobgauge top`."""

import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import SANITIZED, require, wait_until


class Tmux:
    """A server of the test's own, with one plain shell: bash would repair the terminal itself."""

    def __call__(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *words]
        return subprocess.check_output(command, text=True, timeout=30)

    def type(self, line):
        self("send-keys", "-l", line + "\n")

    def top(self, *arguments, **variables):
        settings = [f"{name}={value}" for name, value in variables.items()]
        command = ["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", "env", *settings, SANITIZED, "top"]
        Path("status").unlink(missing_ok=True)
        Path("top.sh").write_text(
            f"clear; stty -g >before; {shlex.join([*command, *arguments])}\n"
            "code=$?; stty -g >after; echo $code >status\n"
        )
        self.type(". ./top.sh")

    @property
    def pid(self):
        return int(Path("pid").read_text())

    def press(self, *keys):
        self("send-keys", *keys)

    def resize(self, columns, rows):
        self("resize-window", "-x", str(columns), "-y", str(rows))

    def shows(self, *patterns):
        """Waits for a screen that matches them all, and returns it."""
        deadline = time.monotonic() + 40
        while True:
            screen = self("capture-pane", "-p", "-J")
            if all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns):
                return screen
            assert time.monotonic() < deadline, f"{patterns} are not in\n{screen}"
            time.sleep(0.03)

    def ends(self):
        """Returns the exit status, once the terminal is as it was."""
        status = wait_until(lambda: Path("status").exists() and Path("status").read_text())
        assert Path("after").read_text() == Path("before").read_text()
        modes = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        wait_until(lambda: self("display-message", "-p", modes) == "0 1 0\n")
        return int(status)

    def quit(self):
        self.press("q")
        assert self.ends() == 0, self("capture-pane", "-p", "-S", "-100")


@pytest.fixture
def tmux(monkeypatch):
    require(shutil.which("tmux"), "tmux")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("TMUX", raising=False)
    server = Tmux()
    shell = ["sh", "-c", "ulimit -c 0; exec sh -i"]
    server("start-server", ";", "set", "-g", "status", "off", ";", "new-session", "-d", *shell)
    server.resize(80, 24)
    yield server
    server("kill-server")
