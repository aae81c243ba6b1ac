"""milalib's stream of metrics, as a view of `jobgauge monitor`."""

from .poll import MetricRequest, MetricValue
from .stream import stream_metric_batches, stream_metrics

__all__ = ["MetricRequest", "MetricValue", "stream_metric_batches", "stream_metrics"]
