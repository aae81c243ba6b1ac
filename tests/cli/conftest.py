import os
import signal
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from harness import ROOT
from isolation import clear_environment
from lockstep import each_pace, in_step  # noqa: F401
from own_shm import inside  # noqa: F401
from replay import recorded  # noqa: F401
from terminal import tmux  # noqa: F401

settings.register_profile(
    "processes",
    deadline=None,
    database=None,
    derandomize=True,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("processes")

# A shell starts its background jobs with these ignored, and ours would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for ignored in (signal.SIGQUIT, signal.SIGHUP):
    signal.signal(ignored, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def empty_folder(monkeypatch):
    """Each test starts in a folder of its own: on disk, since /tmp may be memory."""
    clear_environment(monkeypatch)
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        os.chmod(folder, 0o777)
        monkeypatch.chdir(folder)
        yield
