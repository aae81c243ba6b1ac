"""jobgauge.devices beside the real JAX and pandas."""

from jobs import alone


def test_jax_on_a_cpu_falls_back_to_the_host_and_is_never_started_by_the_thread():
    done = alone(
        """
        import jax, pandas
        from jax._src import xla_bridge
        from jobgauge.devices import SMPMemoryMonitor

        monitor = SMPMemoryMonitor(check_interval=3600, quiet=True)
        assert monitor.get_summary().empty
        monitor.start_monitoring()
        while not monitor.history:
            time.sleep(0.01)
        assert not xla_bridge.backends_are_initialized()

        array = jax.numpy.ones(125_000_000, "float32").block_until_ready()
        monitor.check_all_devices()
        monitor.stop_monitoring()
        frame = monitor.get_summary()
        assert isinstance(frame, pandas.DataFrame) and frame["timestamp"].dt.tz is not None
        assert list(frame["device_id"]) == ["host", "host"]
        assert frame["timestamp"].is_monotonic_decreasing
        assert frame["peak_usage_gb"][0] >= 0.5
        """
    )
    assert done.returncode == 0, done.stderr


def test_the_numbers_of_numpy_and_jax_reach_the_server_as_numbers():
    done = alone(
        """
        import jax, numpy
        from jobgauge.devices import MemoryMonitorClient, MemoryMonitorServer

        given = {"bytes_limit": numpy.int64(2**40), "bytes_in_use": numpy.int64(2**39),
                 "pools": jax.numpy.arange(3)}
        type(jax.local_devices()[0]).memory_stats = lambda self: given
        server = MemoryMonitorServer("127.0.0.1", 0)
        server.start()
        client = MemoryMonitorClient("127.0.0.1", server.port)
        client.start_monitoring()
        while not (records := server.get_device_stats()):
            time.sleep(0.02)
        assert records[0].device_id == str(jax.local_devices()[0])
        assert records[0].utilization_percent == 50
        assert records[0].raw_stats == {**given, "pools": [0, 1, 2]}
        """
    )
    assert done.returncode == 0, done.stderr
