"""gpu-tracker's classes, on jobgauge's recorder: `import jobgauge.usage as gpu_tracker`."""

from .. import __version__ as __version__
from .sub_tracker import SubTracker, SubTrackingAnalyzer, TrackingComparison, sub_track
from .tracker import Tracker

__all__ = ["SubTracker", "SubTrackingAnalyzer", "Tracker", "TrackingComparison", "sub_track"]
