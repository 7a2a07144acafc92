# For `promtool test rules`: a sound instance sets off no rule, and a sick one sets off each.
rule_files: [../../examples/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="belief-stream", instance="sound"}', values: 1x30}
      - {series: 'belief_stream_last_commit_age_seconds{instance="sound"}', values: 6x30}
      - {series: 'belief_stream_timers_age_seconds{instance="sound"}', values: 2x30}
      - {series: 'belief_stream_failed_writes_total{instance="sound"}', values: 0x28 1 1}
      - {series: 'belief_stream_damaged_pirs{instance="sound"}', values: 0x30}
      - {series: 'belief_stream_rejections_total{instance="sound", reason="duplicate"}', values: 0+9x30}
      - {series: 'up{job="belief-stream", instance="sick"}', values: 0x30}
      - {series: 'belief_stream_last_commit_age_seconds{instance="sick"}', values: 0+60x30}
      - {series: 'belief_stream_timers_age_seconds{instance="sick"}', values: 0+60x30}
      - {series: 'belief_stream_failed_writes_total{instance="sick"}', values: 0+12x30}
      - {series: 'belief_stream_damaged_pirs{instance="sick"}', values: 1x30}
      - {series: 'belief_stream_rejections_total{instance="sick", reason="malformed"}', values: 0+9x30}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{instance="sick"}', value: 6}]
