# Alerts on the service itself. Name this file under `rule_files`, and scrape the service as the job `belief-stream`.
groups:
  - name: belief-stream
    rules:
      - alert: BeliefStreamDown
        expr: up{job="belief-stream"} == 0 or absent(up{job="belief-stream"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The service does not answer. Alertmanager will soon take its alerts for resolved.
      - alert: BeliefStreamNotCommitting
        expr: belief_stream_last_commit_age_seconds > 60
        labels: {severity: page}
        annotations:
          summary: Nothing has been committed for a minute. Look at the brokers, or at the disk.
      - alert: BeliefStreamTimersStalled
        expr: belief_stream_timers_age_seconds > 120
        labels: {severity: page}
        annotations:
          summary: Nothing expires and no alert's `for` ends. Look for a backlog, or an open transaction upstream.
      - alert: BeliefStreamWritesFailing
        expr: increase(belief_stream_failed_writes_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Writes keep failing. The service's log says why.
      - alert: BeliefStreamDamagedPirs
        expr: belief_stream_damaged_pirs > 0
        labels: {severity: warning}
        annotations:
          summary: Some PIRs are not being assessed. The service's log names them.
      - alert: BeliefStreamRejectingReports
        expr: sum by (job, instance, reason) (increase(belief_stream_rejections_total{reason!~"duplicate|stale"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Reports keep being rejected as {{ $labels.reason }}.
