# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - series: millrace_build_info{pipeline="shop", component="apply", group="g", version="v1"}
        values: 1+0x9 stale
    alert_rule_test:
      - eval_time: 11m
        alertname: MillraceDown
      - eval_time: 13m
        alertname: MillraceDown
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: critical}
            exp_annotations:
              summary: No apply process of shop answers. Its status command says why.

  - interval: 1m
    input_series:
      - series: millrace_state{pipeline="shop", component="apply", group="g", state="streaming"}
        values: 1+0x9 0+0x20
      - series: millrace_state{pipeline="shop", component="apply", group="g", state="snapshotting"}
        values: 0+0x30
    alert_rule_test:
      - eval_time: 14m
        alertname: MillraceNotRunning
      - eval_time: 16m
        alertname: MillraceNotRunning
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: critical}
            exp_annotations:
              summary: The apply of shop is up, but moves no rows. Its log says why.

  - interval: 1m
    input_series:
      - series: millrace_lag_seconds{pipeline="shop", component="apply", group="g"}
        values: 0+0x9 600+0x20
    alert_rule_test:
      - eval_time: 14m
        alertname: MillraceLagHigh
      - eval_time: 16m
        alertname: MillraceLagHigh
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: warning}
            exp_annotations:
              summary: The apply of shop is 10m 0s behind.

  - interval: 1m
    input_series:
      - series: millrace_lag_records{pipeline="shop", component="apply", group="g"}
        values: 50+0x40
      - series: millrace_output_records_total{pipeline="shop", component="apply", group="g"}
        values: 0+10x9 90+0x30
    alert_rule_test:
      - eval_time: 20m
        alertname: MillraceStalled
      - eval_time: 26m
        alertname: MillraceStalled
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: critical}
            exp_annotations:
              summary: Records of shop wait, and apply writes none. Look for a lock in the target, or a schema change that waits.

  - interval: 1m
    input_series:
      - series: millrace_errors_total{pipeline="shop", component="apply", group="g"}
        values: 0+0x9 3+0x9 6+3x20
    alert_rule_test:
      - eval_time: 19m
        alertname: MillraceErrors
      - eval_time: 32m
        alertname: MillraceErrors
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: warning}
            exp_annotations:
              summary: The apply of shop fails and retries again and again. Its page lists the errors.

  - interval: 1m
    input_series:
      - series: millrace_dead_letters_total{pipeline="shop", component="apply", group="g"}
        values: 0+0x9 1+0x20
    alert_rule_test:
      - eval_time: 9m
        alertname: MillraceDeadLetters
      - eval_time: 11m
        alertname: MillraceDeadLetters
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: warning}
            exp_annotations:
              summary: The target of shop refused rows. See apply dlq list.

  - interval: 1m
    input_series:
      - series: millrace_verify_differing_rows{pipeline="shop", component="apply", group="g"}
        values: 0+0x9 4+0x20
    alert_rule_test:
      - eval_time: 9m
        alertname: MillraceTargetDiffers
      - eval_time: 11m
        alertname: MillraceTargetDiffers
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: critical}
            exp_annotations:
              summary: The last verify of shop found 4 rows that differ. Run apply verify --repair.

  - interval: 1m
    input_series:
      - series: millrace_zero_dates_total{pipeline="shop", component="apply", group="g"}
        values: 0+0x30
      - series: millrace_nul_replacements_total{pipeline="shop", component="apply", group="g"}
        values: 0+0x9 1+0x20
    alert_rule_test:
      - eval_time: 9m
        alertname: MillraceValuesReplaced
      - eval_time: 11m
        alertname: MillraceValuesReplaced
        exp_alerts:
          - exp_labels: {pipeline: shop, component: apply, group: g, severity: info}
            exp_annotations:
              summary: shop met zero dates or NULs, which PostgreSQL cannot hold.

  # A standby beside an active capture, and a release that replaces another, are no cause for an alert.
  - interval: 1m
    input_series:
      - series: millrace_state{pipeline="shop", component="capture", instance="a", state="streaming"}
        values: 1+0x30
      - series: millrace_state{pipeline="shop", component="capture", instance="b", state="streaming"}
        values: 0+0x30
      - series: millrace_build_info{pipeline="shop", component="capture", version="v1"}
        values: 1+0x9 stale
      - series: millrace_build_info{pipeline="shop", component="capture", version="v2"}
        values: _x11 1+0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: MillraceNotRunning
      - eval_time: 20m
        alertname: MillraceDown
