"""What a freshly started reader of NVML sees: as root, as nobody, or in a pid namespace."""

import json
import os
import sys
import time
from pathlib import Path

from driver import Driver

NOBODY = 65534
FOOTPRINT = (
    "VmSize",
    "VmRSS",
    "VmHWM",
    "RssAnon",
    "RssFile",
    "RssShmem",
    "VmPin",
    "VmLck",
    "Threads",
)


def footprint(pid="self"):
    lines = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    facts = {words[0][:-1]: int(words[1]) for words in lines if words[0][:-1] in FOOTPRINT}
    devices = [os.path.realpath(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    return facts | {"devices": {d: devices.count(d) for d in devices if d.startswith("/dev/nv")}}


def after_fork(driver):
    ours, theirs = os.pipe()
    if os.fork() == 0:
        codes = [driver.processes()["code"], driver.call("nvmlInit_v2")["code"]]
        os.write(theirs, json.dumps([*codes, driver.processes()["code"]]).encode())
        os._exit(0)
    os.close(theirs)
    os.wait()
    return json.loads(os.read(ours, 100) or "null")


def look():
    before = footprint()
    driver = Driver()
    facts = {"uid": os.getuid(), "pid": os.getpid(), "start": driver.start}
    facts["footprint"] = {"before": before, "after_init": footprint()}
    facts |= {"identity": driver.identity(), "reading": driver.reading(), "gpm": driver.gpm(0.5)}
    facts["xid"] = driver.wait_for_xid(50)
    facts["footprint"]["after_reading"] = footprint()
    facts["query_init_query_after_fork"] = after_fork(driver)
    facts["shutdown"] = driver.call("nvmlShutdown")
    facts["query_after_shutdown"] = driver.processes()["code"]
    return facts


def look_beside_own_job():
    from job import Job

    with Job() as job:
        job.order("one_block")
        time.sleep(1.5)
        facts = look() | {"job_pid": job.pid}
        job.order("stop")
    return facts


if __name__ == "__main__":
    if sys.argv[1] == "nobody":
        import ctypes

        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, or /proc/self/fd stays root's.
    print(json.dumps(look_beside_own_job() if sys.argv[1] == "own-job" else look()))
