# docs/reference/monitoring.md says what to do about each alert.
# Replicas are taken together by namespace,
# so that two installations in one Prometheus don't hide each other's trouble.
groups:
  - name: hpnet-answers
    rules:
      - record: namespace:hpnet_decided_images:increase15m
        expr: sum by (namespace) (increase(hpnet_images_total{status!="error"}[15m]))
      - record: namespace:hpnet_expected_reject_rate:avg
        expr: avg by (namespace) (hpnet_expected_reject_rate)
      - record: namespace:hpnet_reject_rate_gap:15m
        expr: |
          sum by (namespace) (increase(hpnet_images_total{status="rejected"}[15m]))
            / namespace:hpnet_decided_images:increase15m
            - namespace:hpnet_expected_reject_rate:avg

      # Five points plus three standard errors, so that chance doesn't trip it on a quiet site.
      # It waits longer than its window, so that a change of policy doesn't either.
      - alert: HpnetRejectRateDrift
        expr: |
          namespace:hpnet_reject_rate_gap:15m
          and namespace:hpnet_decided_images:increase15m >= 30
          and abs(namespace:hpnet_reject_rate_gap:15m) > 0.05 + 3 * sqrt(
            namespace:hpnet_expected_reject_rate:avg * (1 - namespace:hpnet_expected_reject_rate:avg)
              / namespace:hpnet_decided_images:increase15m
          )
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The rejection rate is {{ $value | humanizePercentage }} off the calibrated one.

      - alert: HpnetGuaranteeBroken
        expr: max by (namespace) (hpnet_guarantee_broken) == 1
        labels: {severity: critical}
        annotations:
          summary: Audits show more errors among accepted images than the guarantee allows.

      - alert: HpnetAuditsStalled
        expr: max by (namespace) (hpnet_audits_stalled) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Audits are going without labels, so the guarantee is not being checked.

      - alert: HpnetPolicyOutOfStep
        expr: hpnet_policy_in_step == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} can't load the active model or policy, and serves the last."

  - name: hpnet-serving
    rules:
      - alert: HpnetDown
        expr: max by (namespace) (up{job="hpnet"}) == 0 or on () absent(hpnet_threshold)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers.

      - alert: HpnetReplicaDown
        expr: up{job="hpnet"} == 0 and on (namespace) up{job="hpnet"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} doesn't answer."

      # /classify/batch is left out: its time grows with the batch.
      - alert: HpnetSlow
        expr: |
          histogram_quantile(0.95, sum by (namespace, le) (
            rate(hpnet_request_seconds_bucket{handler=~"/classify|/v2/.*/infer"}[5m])
          )) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One request in 20 takes over {{ $value | humanizeDuration }}.

      - alert: HpnetSheddingLoad
        expr: |
          sum by (namespace) (rate(hpnet_shed_requests_total{cause=~"images|work|bytes"}[5m]))
            / sum by (namespace) (rate(hpnet_requests_total{handler=~"/classify.*|/v2/.*/infer"}[5m]))
            > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are refused for overload."

      # The series first appears at 1, which increase() doesn't count.
      - alert: HpnetServerFaults
        expr: |
          count by (namespace) (
            increase(hpnet_requests_total{code="500"}[10m]) > 0
            or (hpnet_requests_total{code="500"} unless hpnet_requests_total{code="500"} offset 10m)
          )
        labels: {severity: warning}
        annotations:
          summary: Requests are failing with status 500.

      - alert: HpnetDatabaseAway
        expr: min by (namespace) (hpnet_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica can't reach the database.

      - alert: HpnetDecisionLogDropping
        expr: sum by (namespace, cause) (increase(hpnet_decision_log_dropped_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Answers are missing from the decision log ({{ $labels.cause }}).

  - name: hpnet-review
    rules:
      - alert: HpnetImagesNotQueued
        expr: |
          sum by (namespace, cause) (increase(hpnet_review_not_queued_total{cause!~"sampled|off"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Rejected images are not reaching the review queue ({{ $labels.cause }}).

      # Every replica reports the same queue, hence `max`.
      - alert: HpnetBacklogOld
        expr: max by (namespace) (hpnet_review_oldest_age_seconds) > 24 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An image has waited {{ $value | humanizeDuration }} for a label.

      - alert: HpnetWebhookFailing
        expr: |
          sum by (namespace) (rate(hpnet_webhook_deliveries_total{outcome="failed"}[1h])) > 0
          unless sum by (namespace) (rate(hpnet_webhook_deliveries_total{outcome="delivered"}[1h])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook is failing, and has taken no event in the last hour.
