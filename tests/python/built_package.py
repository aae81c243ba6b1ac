"""For a conftest.py to import: the tests get the package from the build folder."""

import compileall
import sys

from harness import ROOT

sys.path.insert(0, str(ROOT / "build/python"))
# Under PYTHONDONTWRITEBYTECODE, each of the hundreds of interpreters would compile it anew.
# The build folder's subpackages are links, which compileall does not follow.
for folder in ("build/python", "python"):
    compileall.compile_dir(ROOT / folder, quiet=2)
