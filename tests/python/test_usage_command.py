"""python -m jobgauge.usage"""

import json
import os
import pickle
import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness import MIB, Terminal, jobgauge, started
from scenarios import h200, install, say, shared

USAGE = [sys.executable, "-m", "jobgauge.usage"]
PLAIN = ["-f", "json", "--ru=bytes", "--tu=seconds", "--disable-logs"]


def usage(*arguments, **options):
    return jobgauge(*USAGE[1:], *arguments, program=USAGE[0], **options)


def python(source):
    return shlex.join([sys.executable, "-c", source])


def test_a_command_that_ends_within_one_interval_is_measured():
    source = f"""import os, time
b'x' * {200 * MIB}
while time.process_time() < 0.4: pass
open("seconds", "w").write(str(time.process_time()))
os._exit(0)
"""
    done = usage("-e", python(source), "--st=60", "--tf=t.csv", *PLAIN)
    found = json.loads(done.stdout)
    assert 200 < found["max_ram"]["main"]["total_rss"] / MIB < 225
    assert found["max_ram"]["descendants"]["total_rss"] / MIB < 5
    seconds = float(Path("seconds").read_text())
    cpu = found["cpu_utilization"]["main"]["mean_sum_percent"] / 100
    assert cpu * found["compute_time"]["time"] == pytest.approx(seconds, abs=0.05)
    assert done.stderr == "jobgauge.usage: the command ended with status code: 0\n"
    assert sorted(os.listdir()) == ["seconds", "t.csv"]
    assert float(Path("t.csv").read_text().splitlines()[-1].split(",")[0]) > 2 * MIB


def test_the_smallest_command_is_not_given_the_size_of_python():
    found = json.loads(usage("-e", "true", *PLAIN).stdout)
    assert 0 < found["max_ram"]["combined"]["total_rss"] < 3 * MIB
    assert found["compute_time"]["time"] > 0


def test_an_orphan_counts():
    orphan = python(f"b'x' * {100 * MIB}")
    script = f"pid=$({orphan} & echo $!); while [ -e /proc/$pid ]; do sleep 0.01; done"
    done = usage("-e", shlex.join(["sh", "-c", script]), *PLAIN)
    memory = json.loads(done.stdout)["max_ram"]
    assert 100 < memory["descendants"]["total_rss"] / MIB < 125
    assert memory["main"]["total_rss"] / MIB < 5


def test_the_gpu_memory_of_the_command():
    until_seen = f"until grep -qs {800 * MIB} t.csv; do sleep 0.05; done"
    script = say("0.used=900", "0.compute=$$:800") + f"; {until_seen}"
    options = ["-e", shlex.join(["sh", "-c", script]), "--st=0.1", "--gru=bytes", *PLAIN]
    done = usage(*options, "--tf=t.csv", env=install([h200()]))
    memory = json.loads(done.stdout)["max_gpu_ram"]
    assert (memory["main"], memory["system"]) == (800 * MIB, 900 * MIB)
    memory = json.loads(usage(*options, "-e", "true", env=install([h200()])).stdout)["max_gpu_ram"]
    assert memory["system_capacity"] == h200()["total"] * MIB


def test_the_command_has_its_words_input_environment_and_status():
    source = "import os, sys; print(sys.argv[1:], input(), os.environ['a.b']); sys.exit(7)"
    words = python(source) + " 'two words' '$HOME'"
    done = usage("-e", words, "-o", "out.txt", input="typed", env=os.environ | {"a.b": "odd"})
    assert (done.returncode, done.stdout) == (7, "['two words', '$HOME'] typed odd\n")
    assert Path("out.txt").read_text().startswith("Max RAM:\n   Unit: gigabytes\n")


def test_a_signal_reaches_the_command_and_the_result_is_kept():
    with started([*USAGE, "-e", "sh -c 'echo ready; exec sleep 60'", "-f=pickle", "-o=r"]) as job:
        job.stdout.readline()
        job.send_signal(signal.SIGTERM)
        assert job.wait() == 128 + signal.SIGTERM
    assert pickle.loads(Path("r").read_bytes()).resource_usage.compute_time.time > 0


def test_ctrl_c_ends_the_command_and_shows_the_result():
    terminal = Terminal([*USAGE, "-e", "sh -c 'echo ready; exec sleep 60'"])
    terminal.expect(b"ready")
    terminal.type(b"\x03")
    assert "Compute time:" in terminal.finish()
    assert terminal.process.returncode == 128 + signal.SIGINT


def test_only_flags_that_are_given_win_over_the_config():
    Path("t.csv").write_text("old")
    config = {"ram_unit": "bytes", "time_unit": "days", "tracking_file": "t.csv", "overwrite": True}
    Path("c.json").write_text(json.dumps(config), encoding="utf-16")
    found = json.loads(usage("-e", "true", "--tconfig=c.json", "--tu=minutes", "-f=json").stdout)
    assert (found["max_ram"]["unit"], found["compute_time"]["unit"]) == ("bytes", "minutes")
    assert Path("t.csv").read_text().startswith("ram_unit,")


@pytest.mark.parametrize(
    ("options", "config", "cause"),
    [
        (["-f", "yaml"], "{}", "json"),
        (["--st", "0.01"], "{}", "from 0.1"),
        (["-o", "no/out.txt"], "{}", "no folder"),
        (["--tf", "t.csv", "-o", "t.csv"], "{}", "would replace"),
        (["-e", " "], "{}", "is empty"),
        (["-e", "touch 'ran"], "{}", "no closing quotation"),
        (["-e", "no-such-command"], "{}", "no such command"),
        ([], '{"sleep": 1}', "sleep_time, ram_unit"),
        ([], '{"overwrite": "no"}', "true or false"),
        ([], '{"ram_unit": "GB"}', "not 'GB' (from a flag or c.json)"),
        ([], '{"sleep_time": 1,\n}', "no comma after the last item"),
        ([], '{"sleep_time": 1\n// fast\n}', "c.json, line 2: invalid JSON at '// fast"),
        ([], "{\u201csleep_time\u201d: 1}", "c.json, line 1: invalid JSON at '\u201csleep_time"),
    ],
)
def test_mistakes_are_found_before_the_command_runs(options, config, cause):
    Path("c.json").write_text(config)
    done = usage("-e", "touch ran", "--tconfig", "c.json", *options)
    assert (done.returncode, done.stdout, os.listdir()) == (1, "", ["c.json"])
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_combine_analyze_and_compare():
    folder = shared("gpu-tracker")
    os.mkdir("parts")
    shutil.copy(folder / "sub-tracking.csv", "parts")
    Path("parts/brief.csv").write_text(
        "process_id,code_block_name,position,timestamp\n1,z,0,1.5\n1,z,1,2.5\n"
    )
    assert usage("sub-track", "combine", "--stf=all.csv", "-p", "parts").returncode == 0
    analyze = ["sub-track", "analyze", f"--tf={folder}/tracking.csv", "--stf=all.csv"]
    assert usage(*analyze).stdout.startswith((folder / "results.txt").read_text())
    usage(*analyze, "--format=pickle", "--output=a.pkl")
    usage(*analyze, "--format=json", "--output=b=1.json")
    brief = json.loads(Path("b=1.json").read_text())["code_block_results"][-1]
    assert brief["resource_usage"]["main_ram"]["max"] is None

    Path("c.json").write_text('{"file_path_map": {"a": "a.pkl"}, "statistic": "std"}')
    compare = ["sub-track", "compare", "--cconfig=c.json", "-m", "b=b=1.json", "--format=json"]
    for options, seconds in ([], 0), (["--stat=max"], 1):
        found = json.loads(usage(*compare, *options).stdout)
        assert found["code_block_compute_time"]["z"] == {"a": seconds, "b": seconds}
    assert "-m NAME=FILE" in usage("sub-track", "compare").stderr
