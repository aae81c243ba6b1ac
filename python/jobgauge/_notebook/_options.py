"""Takes the magics' options from the start of their line, where a statement may follow."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_FLAG = re.compile(r"\s*(-o|--?[A-Za-z][\w-]*)")
_VALUE = re.compile(r"""\s*=?\s*(?:"([^"]+)"|'([^']+)'|([^\s"'#-]\S*))(?!\S)""")
KNOWN = "the options are -o FILE and --page"


@dataclass
class Options:
    output: str | None = None
    shows_page: bool = False


def parse(line: str, expand: Callable[[str], str]) -> tuple[Options, str]:
    """Also returns the rest of the line. `expand` fills in `{name}`. Raises ValueError."""
    options = Options()
    while flag := _FLAG.match(line):
        line = line[flag.end() :]
        if flag[1] == "--page":
            options.shows_page = True
        elif flag[1] not in ("-o", "--output"):
            raise ValueError(f"unknown option {flag[1]}: {KNOWN}")
        elif value := _VALUE.match(line):
            options.output = expand(value[1] or value[2] or value[3])
            line = line[value.end() :]
        else:
            raise ValueError(f"{flag[1]} needs a file's name, such as {flag[1]} cell.jg")
    return options, line.strip()
