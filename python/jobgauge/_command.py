"""Where the native command is."""

import os

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_bin", "jobgauge")
