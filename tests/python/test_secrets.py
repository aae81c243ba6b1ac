"""No planted secret is in any byte that is stored or shown, and the job gets them all."""

import json
import sys
from pathlib import Path

import spec
from collecting import ALERT, EVENT, FAILURE, collector, ending, head, record
from harness import JOBGAUGE, Terminal, jobgauge, phases_of, report, started, wait_until
from jobgauge.usage._reading import TableFile
from memory_help import bundles, play, read, records

SECRET = "Planted4Secret"
URL = f"postgres://me:{SECRET}@db"
WORDS = [f"wandb.api_key={SECRET}", "--api-key", SECRET, URL, "--max-tokens", "512"]
MASKED = ["wandb.api_key=***", "--api-key", "***", "postgres://me:***@db", "--max-tokens", "512"]
PHASES, OPEN_PHASES, SPANS = 15, 16, 17


def assert_clean(content, where):
    """Half of it too, which a cut could leave."""
    text = content if isinstance(content, str) else content.decode(errors="replace")
    assert SECRET[:7] not in text, where
    assert SECRET[7:] not in text, where


def assert_files_are_clean():
    paths = [path for path in Path().rglob("*") if path.is_file()]
    assert paths
    for path in paths:
        assert_clean(path.read_bytes(), path)


def assert_top_is_clean(*arguments, awaited):
    terminal = Terminal([JOBGAUGE, "top", *arguments], columns=250)
    shown = terminal.expect(awaited)
    terminal.type(b"q")
    assert_clean(shown + terminal.finish().encode(), "top")


def assert_views_are_clean(path):
    for command in [
        ["report", path],
        ["report", "--json", path],
        ["report", "--html", "page.html", path],
        ["list", str(Path(path).parent)],
        ["list", "--json", str(Path(path).parent)],
        ["compare", path, path],
        ["compare", "--json", path, path],
        *(["export", "--format", form, path] for form in ("csv", "jsonl", "perfetto")),
    ]:
        done = jobgauge(*command)
        assert done.returncode == 0, (command, done.stderr)
        assert_clean(done.stdout + done.stderr, command)
    assert_clean(Path("page.html").read_bytes(), "the page")
    assert_top_is_clean(path, awaited=b"=***")


def test_a_job_gets_its_secrets_and_no_file_or_view_does():
    script = """
import os, sys, jobgauge
secret = os.environ["HF_TOKEN"]
assert sys.argv[1:4] == ["wandb.api_key=" + secret, "--api-key", secret] and len(secret) == 14
url = sys.argv[4]
jobgauge.gauge("rows of " + url, 1)
with jobgauge.phase("x" * 45 + " password=" + secret * 9):
    pass
with jobgauge.phase("load " + url, token=secret, password=1234, db=url, max_tokens=5):
    raise ValueError("x" * 490 + " password=" + secret * 80 + " for " + url)
"""
    command = ["env", f"HF_TOKEN={SECRET}", sys.executable, "-c", script, *WORDS]
    done = jobgauge("run", "--python", "-o", "job.jg", "--", *command)
    traceback, _, ours = done.stderr.partition(f" for {URL}\n")
    assert "ValueError: x" in traceback
    assert_clean(ours, "the summary")
    summary = report("job.jg")
    assert summary["command"][:2] + summary["command"][5:] == ["env", "HF_TOKEN=***", *MASKED]
    assert phases_of(summary)["load postgres://me:***@db"]["metadata"] == {
        "token": "***",
        "password": "***",
        "db": "postgres://me:***@db",
        "max_tokens": 5,
    }
    assert "password=*** for postgres://me:***@db" in json.dumps(summary)
    assert_views_are_clean("job.jg")
    assert_files_are_clean()


def test_scripts_hints_and_failed_starts():
    Path("srun").symlink_to("/bin/true")
    script = f"A_TOKEN={SECRET} {JOBGAUGE} mark begin {URL} password={SECRET}; echo done"
    for command, said in [
        (["sh", "-c", script], "A_TOKEN=*** /"),
        (["./srun", "job", *WORDS], "jobgauge run -- job 'wandb.api_key=***' --api-key '***'"),
        ([f"HF_TOKEN={SECRET}", "job"], "HF_TOKEN=***: command not found"),
        # The recording's command is cut between the password and the @ that gives it away.
        (["true", "x" * 65536, "x" * (65536 - 7 - len("postgres://me:") - 10), URL], "true"),
    ]:
        done = jobgauge("run", "--", *command)
        assert said in " ".join(done.stderr.split())
        assert_clean(done.stderr, command[0])
    Path("srun").unlink()
    assert_files_are_clean()


def test_our_own_errors():
    for command in (["push", "--to", f"ftp://h/?token={SECRET}"], ["report", WORDS[0]]):
        said = jobgauge(*command).stderr
        assert "=***" in said
        assert_clean(said, command[0])


def test_a_process_that_we_attach_to_or_look_at():
    with started(["sh", "-c", "echo; read line", *WORDS], stdin=-1) as job:
        job.stdout.readline()
        assert_top_is_clean("-p", str(job.pid), awaited=b"--api-key ***")
        with started([JOBGAUGE, "attach", "-o", "job.jg", str(job.pid)]) as watcher:
            wait_until(lambda: Path("job.jg").exists() and Path("job.jg").stat().st_size)
            job.stdin.close()
            assert_clean(watcher.communicate()[1], "the summary")
    assert report("job.jg")["command"][3:] == MASKED
    assert_files_are_clean()


def test_sinks_exports_bundles_and_tracking_files(monkeypatch):
    monkeypatch.setenv("PLANTED", SECRET)
    play(f"""
        import jobgauge, jobgauge.usage
        secret, url = os.environ["PLANTED"], "{URL}"
        details = {{"api_key": secret, "argv": ["job", "--token", secret], "max_tokens": 5}}
        sink = TelemetrySinkConfig(root_dir="sink")
        tracker = MemoryTracker(enable_oom_flight_recorder=True, telemetry_sink_config=sink)
        with jobgauge.track(), tracker, jobgauge.usage.SubTracker(url, sub_tracking_file="sub.csv"):
            with tracker.phase("load " + url, metadata=details):
                tracker.handle_exception(MemoryError(f"token={{secret}}"), url, details)
        tracker.export_events("events.json", "json")
        tracker.export_events("events.csv", "csv")
    """)
    assert_files_are_clean()
    metadata = read(*bundles(), "metadata.json")
    assert (metadata["exception_message"], metadata["context"]) == ("token=***", MASKED[3])
    wanted = {"api_key": "***", "argv": ["job", "--token", "***"], "max_tokens": 5}
    assert wanted.items() <= metadata["custom_metadata"].items()
    scopes = [each["metadata"].get("phase_scope") for each in records()]
    assert [scope["attributes"] for scope in scopes if scope] == [wanted, wanted]

    Path("older.csv").write_text(Path("sub.csv").read_text().replace("***", SECRET))
    assert TableFile("older.csv").calls() == TableFile("sub.csv").calls()


def older_recording():
    """As release 1.0 wrote them."""
    texts = spec.string(f"load {URL}".encode()) + spec.string(f"token\x1fs{SECRET}\x1f".encode())
    totals = b"".join(map(spec.signed, [0, -1, 1, 10**9, 0, 10**9, 1, 1, 1, 1, 0]))
    call = b"".join(map(spec.signed, [1, 1, 0, -1, 0, 10**9]))
    said = f"no {URL}"
    return b"".join(
        [
            head("older", command="\0".join(["job", *WORDS, ""])),
            spec.series(1, URL.encode(), b"gauge"),
            *(spec.key_sample(second * 10**6, 1000, 1) for second in range(5)),
            spec.record(PHASES, spec.signed(0) * 2 + texts + totals),
            spec.record(OPEN_PHASES, texts + call + texts[:-2]),
            spec.record(SPANS, (texts + call) * 2),
            record(spec.NOTE, topic="command", text=said),
            record(ALERT, time_us=1, name="gpu-idle", level="info", message=said),
            record(EVENT, time_us=1, name="event", text=said),
            record(FAILURE, time_us=1, exception="E", message=said, traceback=said, is_fatal=1),
            ending(),
        ]
    )


def test_an_older_recording_is_shown_masked_and_is_still_a_baseline():
    Path("older.jg").write_bytes(older_recording())
    assert report("older.jg")["command"] == ["job", *MASKED]
    assert_views_are_clean("older.jg")
    assert jobgauge("check", "older.jg", "--baseline", "older.jg", "--only", "time").returncode == 0


def test_a_collector_gets_and_gives_an_older_recording_masked():
    Path("older.jg").write_bytes(older := older_recording())
    with collector(program=JOBGAUGE) as server:
        for _ in range(2):
            assert jobgauge("push", "--to", server.url, "older.jg").returncode == 0
        (pushed,) = (path.read_bytes() for path in server.folder.glob("*.jg"))
    assert_clean(pushed, "what was pushed")
    assert [(kind, at) for kind, _, at in spec.records(pushed)] == [
        (kind, at) for kind, _, at in spec.records(older)
    ]

    # This one was given a part as it is, by an older release.
    with collector(folder="before", program=JOBGAUGE) as server:
        assert server.put("older", older[: -len(ending())])[0] == 200
        assert jobgauge("push", "--to", server.url, "older.jg").returncode == 0
        assert server.get("recordings/older/bytes") == pushed
        for route in server.ask("GET", "/")[1]["routes"]:
            method, path = route.replace("*", "older").split()
            if method == "GET":
                status, reply = server.ask(method, path)
                assert status == 200, (path, reply)
                assert_clean(str(reply), path)
