"""What a guest's kernel says of its OOM kills."""

import re


def victims_in(log, group):
    """The names of the processes that it killed in or below the cgroup of this name, in order."""
    victims, path = [], ""
    for line in log.read_text().splitlines():
        if found := re.search(r"task_memcg=([^,]*)", line):
            path = found[1]
        elif (found := re.search(r"Killed process \d+ \((.*?)\)", line)) and group in path.split(
            "/"
        ):
            victims.append(found[1])
    return victims
