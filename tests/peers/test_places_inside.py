"""Exceptions and crashes beside the real PyTorch, a JVM and Open MPI."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from collecting import reserved_port
from harness import jobgauge, report, require
from jobs import recorded, script
from places import crashes_in, line_of, place_in, raised_at

NO_CORE = "import ctypes, resource\nresource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
LOADER = """
import torch
class Data(torch.utils.data.Dataset):
    def __len__(self):
        return 1
    def __getitem__(self, index):
        {failure}  # here
def load(method):
    list(torch.utils.data.DataLoader(Data(), num_workers=1, multiprocessing_context=method))
"""
# The second report is as release 1.0 sent it, without frames.
BOTH_WAYS = """
import jobgauge._frames
for name in ("frames", "text"):
    try:
        with jobgauge.track(f"{name}.jg"):
            load("fork")
    except KeyError:
        jobgauge._frames.describe = lambda *errors: ""
"""
JVM = """
class Arguments(ctypes.Structure):
    _fields_ = [("version", ctypes.c_int), ("count", ctypes.c_int), ("options", ctypes.c_void_p),
                ("ignores", ctypes.c_bool)]
options = (ctypes.c_char_p * 2)(b"-Xint", None)
machine, interface = ctypes.c_void_p(), ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))()
arguments = Arguments(0x10008, 1, ctypes.addressof(options))
ctypes.CDLL(LIBRARY).JNI_CreateJavaVM(*map(ctypes.byref, (machine, interface, arguments)))
def call(index, *values):  # of JNI's table
    kind = ctypes.CFUNCTYPE(*[ctypes.c_void_p] * (2 + len(values)))
    return kind(interface[0][index])(interface, *values)
string = call(6, b"java/lang/String")
method = call(113, string, b"valueOf", b"([C)Ljava/lang/String;")
call(114, string, method, None)  # The JVM learns of the null from SIGSEGV.
print("has thrown", call(15) is not None, flush=True)
ctypes.CDLL(None).strlen(None)  # here
"""


def test_a_data_loaders_exception_is_in_the_workers_getitem():
    recorded(LOADER.format(failure="{}[index]") + BOTH_WAYS)
    for name in ("frames", "text"):
        place = raised_at(report(f"{name}.jg")["outcome"])
        assert place == f"job.py:{line_of('here')} in __getitem__"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_so_is_its_crash_and_pytorch_still_has_its_say(method):
    code = NO_CORE + LOADER.format(failure="ctypes.CDLL(None).strlen(None)")
    found, done = recorded(code + f"if __name__ == '__main__': load({method!r})", "--python")
    assert place_in(found["outcome"]) == ("job.py", line_of("here"), "__getitem__")
    assert found["outcome"]["where"]["age_seconds"] == 0
    assert done.stderr.count("Unexpected segmentation fault encountered in worker") == 1
    assert (found["outcome"]["kind"], found["outcome"]["signal"]) == ("signal", 11)


def test_torchrun_passes_on_the_place_of_a_rank_that_could_not_report():
    script("""
        from torch.distributed.elastic.multiprocessing.errors import record
        @record
        def train():
            raise ValueError("no data")  # here
        train()
    """)
    with reserved_port() as port:
        launcher = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1"]
        options = [f"--master-port={port}", "--no-python"]
        jobgauge("run", "--python", "--", *launcher, *options, sys.executable, "-E", "job.py")
    outcome = report()["outcome"]
    assert outcome["exception"] == "ChildFailedError"
    assert raised_at(outcome) == f"job.py:{line_of('here')} in train"


def bare_and_recorded(command):
    bare = subprocess.run(command, capture_output=True, text=True, check=False)
    return bare, jobgauge("run", "-q", "-o", "job.jg", "--python", "--", *command)


def test_a_jvm_lives_through_its_own_faults_and_reports_the_others():
    require(shutil.which("javac"), "a JDK")
    library = Path(shutil.which("javac")).resolve().parents[1] / "lib/server/libjvm.so"
    for done in bare_and_recorded(script(f"{NO_CORE}LIBRARY = {str(library)!r}{JVM}")):
        assert done.returncode == -signal.SIGABRT
        assert done.stdout.startswith("has thrown True\n#\n# A fatal error has been detected")
        assert re.search(r"Problematic frame:\n# C +\[libc\.so", done.stdout)
    assert list(crashes_in().values()) == [(11, [("job.py", line_of("here"), "<module>")])]


def test_open_mpi_still_prints_its_backtrace(monkeypatch):
    require(shutil.which("mpirun.openmpi"), "Open MPI")
    # As mpi4py does, this starts MPI when it is imported.
    Path("mpi4py").mkdir()
    Path("mpi4py/MPI.py").write_text(
        "import ctypes\nctypes.CDLL('libmpi.so.40', ctypes.RTLD_GLOBAL).MPI_Init(None, None)"
    )
    for name, value in {"ess_singleton_isolated": "1", "pml": "ob1", "btl": "self"}.items():
        monkeypatch.setenv(f"OMPI_MCA_{name}", value)
    code = NO_CORE + "from mpi4py import MPI\nctypes.CDLL(None).strlen(None)  # here"
    for done in bare_and_recorded(script(code)):
        assert done.returncode == -signal.SIGSEGV
        assert "Signal code: Address not mapped" in done.stderr
    assert list(crashes_in().values()) == [(11, [("job.py", line_of("here"), "<module>")])]
