"""Waits 30 frames deep. With "apart", each function has a file and pages of its own."""

import os
import sys

apart = "apart" in sys.argv
names = {"os": os}
for depth in range(29):
    body = (
        f"step_{depth + 1}()"
        if depth < 28
        else "os.write(1, b'%d\\n' % os.getpid()); os.read(0, 1)"
    )
    filler = "".join(f"def other_{depth}_{i}(a):\n    return a + {i}\n" for i in range(200 * apart))
    source = f"{filler}def step_{depth}():\n    {body}\n"
    exec(compile(source, f"part_{depth}.py" if apart else "parts.py", "exec"), names)
names["step_0"]()
