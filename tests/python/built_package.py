"""For a conftest.py to import: the tests get the package from the build folder."""

import compileall
import sys

from harness import ROOT

PACKAGE = ROOT / "build/python/jobgauge"

sys.path.insert(0, str(PACKAGE.parent))
# Under PYTHONDONTWRITEBYTECODE, each of the hundreds of interpreters would compile it anew.
# Its subpackages are links, which compileall does not follow by itself.
for marker in (PACKAGE / "__init__.py", *PACKAGE.glob("*/__init__.py")):
    compileall.compile_dir(marker.parent, quiet=2)
