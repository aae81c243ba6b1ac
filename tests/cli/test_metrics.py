"""The collector's /metrics. tests/system has Prometheus itself read it."""

import os
import re
from pathlib import Path

import spec
from collecting import ALERT, collector
from remote_write import START_MS, ending, opening, second
from scenes import phases, totals


def store(name, data):
    Path("collected").mkdir(exist_ok=True)
    Path(f"collected/{name}.jg").write_bytes(data)


def scraped():
    with collector() as server:
        status, page = server.ask("GET", "/metrics")
        assert (status, server.headers.get_content_type()) == (200, "text/plain")
    return page.decode()


def lines(page, name):
    return re.findall(rf"^jobgauge_{name}(\{{.*)$", page, re.MULTILINE)


def test_an_empty_collector_has_an_empty_page():
    assert scraped() == ""


def test_each_rank_has_its_own_and_each_node_what_its_ranks_share():
    for rank in range(200):
        node = b"node%d" % (rank // 8)
        store(rank, opening(rank, START_MS + rank, node) + second(7) + ending(7) * (rank == 0))
    store("copy", Path("collected/5.jg").read_bytes())
    page = scraped()
    assert len(lines(page, "cpu_seconds_total")) == 200
    assert len(lines(page, "memory_bytes")) == 199
    assert len(lines(page, "gpu_sm_clock_hertz")) == 25
    first, *others = lines(page, "cgroup_memory_bytes")
    assert first == f'{{cgroup="/job_77",host="node0",job_id="77",recording="{1:016x}"}} 5000'
    assert len(others) == 24
    families = re.findall(r"^# TYPE (\w+)", page, re.MULTILINE)
    assert len(families) == len(set(families))


def test_labels_are_escaped():
    store(0, opening(host=b'x"} 1\nup{a="\\', gauge=b"\xff\xc3\xa9") + second(0))
    (line,) = lines(scraped(), "custom_value")
    assert line.startswith(r'{host="x\"} 1\\nup{a=\"\\",job_id="77",name="\\xffé",')


def test_a_newline_and_its_spelling_are_different_series():
    store(0, opening() + second(0) + phases(totals(0, "a\nb", 1, 1), totals(1, r"a\nb", 1, 1)))
    found = re.findall(r'phase="(.*?)"', "".join(lines(scraped(), "phase_calls_total")))
    assert found == [r"a\\nb", r"a\\x5cnb"]


def test_an_outcome_and_the_latest_of_each_alert_until_the_file_is_old():
    alerts = [spec.fields(time_us=t * 10**6, name=b"memory", level=b"warning") for t in (1, 2)]
    raised = b"".join(spec.record(ALERT, alert) for alert in alerts)
    store(0, opening() + second(0) + raised + second(3) + ending(3, exit_code=9))
    page = scraped()
    (state,), (alert,) = lines(page, "state"), lines(page, "alert_timestamp_seconds")
    assert state.endswith('state="failure"} 1')
    assert alert.endswith(f" {START_MS // 1000 + 2}")
    os.utime("collected/0.jg", (1e9, 1e9))
    assert scraped() == ""


def test_traffic_and_room_say_whose_they_are():
    series = spec.series(0, b"network_received", b"pod", kind=1) + spec.series(
        1, b"space_free", b'/a "b'
    )
    start = spec.record(spec.START, spec.fields(id=b"1", unix_us=START_MS * 1000))
    store(0, spec.HEADER + start + series + spec.key_sample(1, 300, 400))
    page = scraped()
    (received,) = lines(page, "pod_network_received_bytes_total")
    (free,) = lines(page, "filesystem_space_free_bytes")
    assert received.endswith(" 300")
    assert free.startswith(r'{device="/a \"b",')
    assert free.endswith(" 400")
