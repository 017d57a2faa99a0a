# Alert rules for Millrace. List this file under rule_files in prometheus.yml.
groups:
  - name: millrace
    rules:
      # A process that fails exits, so its series vanish. This fires for a day, or until the service is back.
      - alert: MillraceDown
        expr: |
          group by (pipeline, component, group) (max_over_time(millrace_build_info[1d]))
          unless group by (pipeline, component, group) (millrace_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'No {{ $labels.component }} process of {{ $labels.pipeline }} answers. Its status command says why.'

      - alert: MillraceNotRunning
        expr: max by (pipeline, component, group) (millrace_state{state=~"streaming|snapshotting"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The {{ $labels.component }} of {{ $labels.pipeline }} is up, but moves no rows. Its log says why.'

      - alert: MillraceLagHigh
        expr: max by (pipeline, component, group) (millrace_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.component }} of {{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind.'

      - alert: MillraceStalled
        expr: |
          sum by (pipeline, component, group) (millrace_lag_records) > 0
          and sum by (pipeline, component, group) (rate(millrace_output_records_total[5m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: 'Records of {{ $labels.pipeline }} wait, and apply writes none. Look for a lock in the target, or a schema change that waits.'

      - alert: MillraceErrors
        expr: sum by (pipeline, component, group) (increase(millrace_errors_total[10m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.component }} of {{ $labels.pipeline }} fails and retries again and again. Its page lists the errors.'

      - alert: MillraceDeadLetters
        expr: sum by (pipeline, component, group) (increase(millrace_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The target of {{ $labels.pipeline }} refused rows. See apply dlq list.'

      - alert: MillraceTargetDiffers
        expr: max by (pipeline, component, group) (millrace_verify_differing_rows) > 0
        labels: {severity: critical}
        annotations:
          summary: 'The last verify of {{ $labels.pipeline }} found {{ $value }} rows that differ. Run apply verify --repair.'

      - alert: MillraceValuesReplaced
        expr: sum by (pipeline, component, group) (increase(millrace_zero_dates_total[1h]) + increase(millrace_nul_replacements_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.pipeline }} met zero dates or NULs, which PostgreSQL cannot hold.'
