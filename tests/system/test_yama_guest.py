"""Under a real kernel's Yama, an ordinary user's job hands its memory to the recorder."""

import pytest


@pytest.mark.parametrize("name", ["track", "scope-2", "scope-3"])
def test_the_stacks_of_every_interpreter_are_read(guests, name):
    assert guests["v2"].text(f"yama-{name}.out") == "all were read\n"
    assert "stacks" not in " ".join(map(str, guests["v2"].report(f"yama-{name}")["notes"]))


def test_a_listener_of_another_user_gets_no_descriptor(guests):
    assert guests["v2"].text("yama-listeners.out") == "other 0\nsame 1\n"
