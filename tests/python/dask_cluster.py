"""A real Dask cluster that listens on loopback only."""

from distributed import LocalCluster


def cluster_of(workers, **options):
    pages = dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")
    return LocalCluster(n_workers=workers, protocol="tcp://", host="127.0.0.1", **pages, **options)
