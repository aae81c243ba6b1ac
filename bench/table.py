"""Prints results as Markdown, a row at a time, and remembers the targets that were missed."""

missed: list[str] = []


def begin(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def judge(what: str, text: str, met: bool) -> str:
    if not met:
        missed.append(f"{what}: {text}")
    return text if met else f"**{text}**"
