"""What the collector tells of the recordings that it has."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import spec
from collecting import (
    ALERT,
    EVENT,
    KILL,
    Collector,
    collector,
    ending,
    head,
    record,
    samples,
    whole,
)
from harness import JOBGAUGE, ROOT, jobgauge, report, started, wait_until


def test_a_jobs_summary_is_the_report_of_its_ranks():
    with collector() as server:
        for rank in 0, 1:
            ranks = {"RANK": str(rank), "WORLD_SIZE": "2", "SLURM_JOB_ID": "77"}
            command = ["run", "--push", server.url, "sh", "-c", f"exit {3 * rank}"]
            assert jobgauge(*command, env=os.environ | ranks).returncode == 3 * rank
        server.put("other", whole("other"))
        job, other = server.get("jobs")["jobs"]
        assert (job["job_id"], job["state"], job["command"]) == ("77", "ended", "sh -c 'exit 0'")
        assert (job["ranks"], job["recordings"], job["running"], job["failed"]) == (2, 2, 0, 1)
        assert (other["id"], other["job_id"], other["command"]) == ("other", None, None)
        assert server.get("jobs?job_id=77")["jobs"] == server.get("jobs?limit=1")["jobs"] == [job]

        last, first = server.get(f"recordings?job={job['id']}")["recordings"]
        assert (first["rank"], last["rank"], last["exit_code"]) == (0, 1, 3)
        assert server.get(f"recordings/{last['id']}") == last
        summary = server.get(f"jobs/{job['id']}/summary")
        assert summary == report("collected") == server.get(f"jobs/{last['id']}/summary")
        assert (summary["outcome"]["rank"], len(summary["ranks"])) == (1, 2)
        # `report` also looks at the other ranks in the file's folder.
        alone = shutil.copy(f"collected/{last['file']}", ".")
        shown = json.dumps(server.get(f"recordings/{last['id']}/summary"))
        assert json.loads(shown.replace('"collected/', '"./')) == report(alone)
        events = server.get(f"jobs/{job['id']}/events?kind=end")["events"]
        assert [(event["rank"], event["exit_code"]) for event in events] == [(0, 0), (1, 3)]


def test_another_attempt_is_another_job():
    with collector() as server:
        for name, rank, second in ("a0", 0, 1), ("a1", 1, 2), ("b1", 1, 100), ("b0", 0, 101):
            given = {"job_id": "5", "rank": rank, "ranks": 2}
            server.put(name, head(name, given, unix_us=second * 10**6))
        jobs = server.get("jobs")["jobs"]
        assert [(job["id"], job["running"]) for job in jobs] == [("b1", 2), ("a0", 2)]


def test_files_that_come_grow_change_and_go_by_other_means():
    path = Path("collected/job.jg")
    with collector() as server:
        Path("collected/notes.jg").write_text("These are no recording at all.")
        os.mkfifo("collected/pipe.jg")
        path.write_bytes(b"")
        assert server.ids() == []
        path.write_bytes(head("first"))
        wait_until(lambda: server.ids() == ["first"])
        assert server.get("recordings/first")["state"] == "running"
        with path.open("ab") as file:
            file.write(samples([1, 2]) + ending(4))
        wait_until(lambda: server.get("recordings/first")["exit_code"] == 4)
        assert server.get("recordings/first/bytes") == path.read_bytes()

        shutil.copy(path, "collected/copy.jg")
        Path("new").write_bytes(whole("second", host="elsewhere"))
        Path("new").replace(path)
        wait_until(lambda: server.ids() == ["first", "second"])
        assert server.get("recordings?host=elsewhere")["count"] == 1
        path.unlink()
        wait_until(lambda: server.ids() == ["first"])


def test_old_files_are_known_by_their_two_ends():
    Path("collected").mkdir()
    for name, last in ("done", ending(2)), ("lost", b""):
        path = Path(f"collected/{name}.jg")
        path.write_bytes(head(name) + samples(range(5000)) + last)
        os.utime(path, (1000, 1000))
    with collector() as server:
        done, lost = server.get("recordings")["recordings"]
    assert (done["state"], done["exit_code"], done["updated_at"]) == ("ended", 2, 1000)
    assert (lost["state"], lost["size"]) == ("silent", path.stat().st_size)


def test_thinned_series_keep_their_extremes():
    values = [100] * 3000
    values[1234], values[2001], values[-1] = 999, 1, 42
    with collector() as server:
        server.put("job", head("job") + samples(values))
        for most in 1, 7, 500:
            (series,) = server.get(f"recordings/job/series?points={most}")["series"]
            times, lasts, lows, highs = zip(*series["points"], strict=True)
            assert most // 2 <= len(times) <= most
            assert (times[-1], lasts[-1], min(lows), max(highs)) == (2999, 42, 1, 999)
        found = server.get("recordings/job/series?name=memory&device=tree&from=1233.5&to=1235")
        assert found["started_at"] == 1_700_000_000
        assert found["series"][0]["points"] == [[1234, 999, 999, 999], [1235, 100, 100, 100]]
        assert server.get("recordings/job/series?device=gpu0")["series"] == []


def test_only_new_events_come_after_the_last_reply():
    name = '</script>"\n\x1b'
    data = head("job") + record(ALERT, time_us=2_000_000, name="memory-warning", level="warning")
    later = record(KILL, time_us=3, pid=7, name=name, limit_kib=2) + record(
        EVENT, name="n", text="t"
    )
    with collector() as server:
        server.put("job", data)
        reply = server.get("recordings/job/events")
        (alert,) = reply["events"]
        assert (alert["kind"], alert["name"]) == ("alert", "memory-warning")
        assert (alert["timestamp"], reply["next"]) == (1_700_000_002, len(data))
        assert server.get(f"recordings/job/events?after={len(data)}")["events"] == []
        server.put("job", later, len(data))
        kill, event = server.get(f"recordings/job/events?after={len(data)}")["events"]
        assert (kill["name"], kill["limit_bytes"], kill["used_bytes"]) == (name, 2048, None)
        assert server.get("recordings/job/events?kind=event,end")["events"] == [event]


def test_many_events_come_in_pages():
    texts = [str(number).ljust(16_000, "x") for number in range(150)]
    Path("collected").mkdir()
    events = b"".join(record(EVENT, name="big", text=text) for text in texts)
    Path("collected/job.jg").write_bytes(head("job") + events)
    with collector() as server:
        pages = [server.get("recordings/job/events")]
        while pages[-1]["more"]:
            pages.append(server.get(f"recordings/job/events?after={pages[-1]['next']}"))
    assert len(pages) == 3
    assert [event["text"] for page in pages for event in page["events"]] == texts


def test_the_phases_signals_and_failures_of_a_real_job(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    job = """import jobgauge, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
with jobgauge.phase("load"):
    os.kill(os.getppid(), signal.SIGUSR1)
raise MemoryError("no room")"""
    with collector() as server:
        jobgauge("run", "--python", "--push", server.url, "python3", "-c", job)
        events = server.get(f"recordings/{server.ids()[0]}/events")["events"]
    found = {event["kind"]: event for event in events}
    assert (found["phase"]["name"], found["signal"]["signal"]) == ("load", 10)
    assert (found["failure"]["message"], found["end"]["exit_code"]) == ("no room", 1)


def test_mistaken_requests_are_explained():
    with collector() as server:
        server.put("job", whole("job"))
        for method, path, status, words in [
            ("GET", "job", 404, "GET / lists them"),
            ("GET", "jobs/77/summary", 404, "no job '77'"),
            ("GET", "recordings/%0d%0aX:%ff/events", 404, "no recording"),
            ("GET", "recordings/job/series?points=0", 400, "from 1 to"),
            ("GET", "recordings/job/series?from=noon", 400, "'noon'"),
            ("GET", "recordings/job/events?kind=alerts", 400, "'alerts'"),
            ("GET", "recordings/job/events?after=-1", 400, "after must be"),
            ("GET", "jobs?limit=all", 400, "limit must be"),
            ("DELETE", "recordings/job", 405, "takes GET"),
        ]:
            got, reply = server.ask(method, f"/api/v1/{path}")
            assert (got, words in reply["error"]) == (status, True), reply
        routes = server.ask("GET", "/")[1]["routes"]
    page = ROOT / "docs/reference/collector.md"
    manual = page.read_text().replace("/ID", "/*").replace("/JOB", "/*")
    for route in routes:
        assert route.partition("/api/v1/")[2] in manual


def test_it_ends_with_its_standard_input():
    with collector("--until-eof", stdin=subprocess.PIPE) as server:
        assert server.ids() == []
        server.process.stdin.close()
        assert server.process.wait(20) == 0


def test_the_usual_folder_leaves_a_checkout_clean():
    subprocess.run(["git", "init", "-q"], check=True)
    with started([JOBGAUGE, "serve", "--listen=0"]) as process:
        assert Collector(process, "jobgauge-runs").put("job", whole("job"))[0] == 200
    assert len(list(Path("jobgauge-runs").glob("*.jg"))) == 1
    assert subprocess.check_output(["git", "status", "-s"]) == b""


def test_a_port_or_a_folder_is_for_one_collector():
    with collector() as server:
        done = jobgauge("serve", "--listen", str(server.port), "--dir", "other")
        assert (done.returncode, "Address already in use" in done.stderr) == (1, True)
        done = jobgauge("serve", "--listen", "localhost:0", "--dir", "collected/")
        assert (done.returncode, "another collector" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--token", "secret"], "did you mean --token-file?"),
        (["--listen", "127.0.0.1:70000"], "is not HOST:PORT"),
        (["--listen", "http://127.0.0.1:0"], "is not HOST:PORT"),
        (["--max-size", "lots"], "--max-size: 'lots'"),
        (["--max-age", "0"], "more than 0"),
        (["--max-connections", "-3"], "'-3' is not a number"),
        (["--tls-cert", "cert.pem"], "go together"),
        (["runs"], "--dir DIR"),
    ],
)
def test_mistaken_options(options, advice):
    done = jobgauge("serve", "--listen", "127.0.0.1:0", *options)
    assert (done.returncode, advice in done.stderr) == (2, True), done.stderr
    assert list(Path().iterdir()) == []


def test_each_installed_command_finds_its_parts_or_names_the_package():
    install = ["cmake", "--install", ROOT / "build", "--prefix", Path("usr").resolve()]
    subprocess.run(install, check=True, capture_output=True)
    (own_copy,) = Path("usr").glob("**/_bin/jobgauge")
    Path("link").symlink_to("usr/bin/jobgauge")
    with collector(program="./link") as server:
        jobgauge("run", "--push", server.url, "-o", "job.jg", "true", program=own_copy)
        assert spec.read(server.files()[0]).end["exit_code"] == 0

    alone = shutil.copy(JOBGAUGE, ".")
    assert jobgauge("serve", "--help", program=alone).stdout.startswith("Usage: jobgauge serve")
    assert "libmicrohttpd-dev" in jobgauge("serve", program=alone).stderr
    done = jobgauge("run", "--push", server.url, "true", program=alone)
    assert (done.returncode, "libcurl4-openssl-dev" in done.stderr) == (125, True)
    libraries = subprocess.check_output(["ldd", JOBGAUGE], text=True)
    assert "curl" not in libraries
    assert "microhttpd" not in libraries
