# Alert rules for Prometheus or vmalert. docs/reference/prometheus.md describes the metrics.
groups:
  - name: jobgauge
    rules:
      # The series of a finished recording end at once under remote write, so look back.
      - alert: JobFailed
        expr: count by (job_id, state) (last_over_time(jobgauge_state{state!~"running|success"}[10m]))
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_id }}: {{ $value }} recordings ended with {{ $labels.state }}"

      # A recording with no end is taken to run for 5 minutes after its last sample.
      - alert: JobSilent
        expr: >
          count by (job_id, host) (
            time() - jobgauge_last_sample_timestamp_seconds > 120
            and on (recording) jobgauge_state{state="running"})
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.job_id }} has sent nothing from {{ $labels.host }} for 2 minutes"

      - alert: JobMemoryNearLimit
        expr: max by (job_id, host) (jobgauge_allocation_memory_bytes / jobgauge_allocation_memory_limit_bytes) > 0.9
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} is at {{ $value | humanizePercentage }} of its memory on {{ $labels.host }}"

      - alert: JobMemoryWillRunOut
        expr: >
          count by (job_id, host) (
            predict_linear(jobgauge_allocation_memory_bytes[15m], 3600) > jobgauge_allocation_memory_limit_bytes)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} will run out of memory on {{ $labels.host }} within an hour at this rate"

      - alert: JobTimeNearLimit
        expr: min by (job_id) (jobgauge_deadline_timestamp_seconds) - time() < 900
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} has under 15 minutes left"

      - alert: JobGpuIdle
        expr: count by (job_id) (max by (job_id, host, uuid) (jobgauge_gpu_utilization_ratio) < 0.02)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.job_id }} has left {{ $value }} GPUs idle"

      - alert: JobGpuThrottled
        expr: max by (job_id, host, uuid) (avg_over_time(jobgauge_gpu_throttled_ratio[10m])) > 0.5
        for: 10m
        labels: {severity: info}
        annotations:
          summary: "Power or heat holds back {{ $labels.uuid }} on {{ $labels.host }}"

      - alert: JobGpuError
        expr: max by (job_id, host, uuid) (increase(jobgauge_gpu_xid_errors_total[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The driver reported an error for {{ $labels.uuid }} on {{ $labels.host }}"
