# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: drift either way, but not by chance or from a change of policy
    interval: 1m
    input_series:
      - {series: 'hpnet_expected_reject_rate{namespace="more"}', values: 0.1x90}
      - {series: 'hpnet_images_total{namespace="more", status="accepted"}', values: 0+70x90}
      - {series: 'hpnet_images_total{namespace="more", status="rejected"}', values: 0+30x90}
      - {series: 'hpnet_expected_reject_rate{namespace="fewer"}', values: 0.1x90}
      - {series: 'hpnet_images_total{namespace="fewer", status="accepted"}', values: 0+100x90}
      - {series: 'hpnet_images_total{namespace="fewer", status="rejected"}', values: 0x90}
      - {series: 'hpnet_expected_reject_rate{namespace="steady"}', values: 0.1x90}
      - {series: 'hpnet_images_total{namespace="steady", status="accepted"}', values: 0+88x90}
      - {series: 'hpnet_images_total{namespace="steady", status="rejected"}', values: 0+12x90}
      - {series: 'hpnet_images_total{namespace="steady", status="error"}', values: 0+900x90}
      - {series: 'hpnet_expected_reject_rate{namespace="quiet"}', values: 0.1x90}
      - {series: 'hpnet_images_total{namespace="quiet", status="accepted"}', values: 0+2.4x90}
      - {series: 'hpnet_images_total{namespace="quiet", status="rejected"}', values: 0+0.6x90}
      - {series: 'hpnet_expected_reject_rate{namespace="idle"}', values: 0.1x90}
      - {series: 'hpnet_images_total{namespace="idle", status="rejected"}', values: 5x90}
      - {series: 'hpnet_expected_reject_rate{namespace="changed"}', values: 0.1x30 0.9x60}
      - {series: 'hpnet_images_total{namespace="changed", status="accepted"}', values: 0+90x30 2710+10x60}
      - {series: 'hpnet_images_total{namespace="changed", status="rejected"}', values: 0+10x30 390+90x60}
    alert_rule_test:
      - {alertname: HpnetRejectRateDrift, eval_time: 15m}
      - &drift
        alertname: HpnetRejectRateDrift
        eval_time: 43m
        exp_alerts:
          - exp_labels: {namespace: more, severity: warning}
            exp_annotations: {summary: The rejection rate is 20% off the calibrated one.}
          - exp_labels: {namespace: fewer, severity: warning}
            exp_annotations: {summary: The rejection rate is -10% off the calibrated one.}
      - {<<: *drift, eval_time: 90m}

  - name: the guarantee's alarm on any replica
    interval: 1m
    input_series:
      - {series: 'hpnet_guarantee_broken{instance="a"}', values: 0 0 1}
      - {series: 'hpnet_guarantee_broken{instance="b"}', values: 0 0 0}
    alert_rule_test:
      - {alertname: HpnetGuaranteeBroken, eval_time: 1m}
      - alertname: HpnetGuaranteeBroken
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Audits show more errors among accepted images than the guarantee allows.

  - name: lasting trouble with the policy or the database, but not a moment of it
    interval: 1m
    input_series:
      - {series: 'hpnet_policy_in_step{instance="a"}', values: 1 0 1x3 0x10}
      - {series: 'hpnet_policy_in_step{instance="b"}', values: 1x16}
      - {series: 'hpnet_database_up{instance="a"}', values: 1 0 1x3 0x10}
      - {series: 'hpnet_database_up{instance="b"}', values: 1x16}
    alert_rule_test:
      - {alertname: HpnetPolicyOutOfStep, eval_time: 1m}
      - {alertname: HpnetDatabaseAway, eval_time: 1m}
      - alertname: HpnetPolicyOutOfStep
        eval_time: 12m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: "a can't load the active model or policy, and serves the last."}
      - alertname: HpnetDatabaseAway
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A replica can't reach the database.}

  - name: one replica down, then both, then no target at all
    interval: 1m
    input_series:
      - {series: 'up{job="hpnet", namespace="n", instance="a"}', values: 0x30 stale}
      - {series: 'up{job="hpnet", namespace="n", instance="b"}', values: 1x14 0x15 stale}
      - {series: 'hpnet_threshold{namespace="n", instance="b"}', values: 0.5x14 stale}
    alert_rule_test:
      - {alertname: HpnetReplicaDown, eval_time: 5m}
      - {alertname: HpnetDown, eval_time: 14m}
      - alertname: HpnetReplicaDown
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: hpnet, namespace: "n", instance: a, severity: warning}
            exp_annotations: {summary: a doesn't answer.}
      - {alertname: HpnetReplicaDown, eval_time: 30m}
      - alertname: HpnetDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {namespace: "n", severity: critical}
            exp_annotations: {summary: No replica answers.}
      - alertname: HpnetDown
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No replica answers.}

  - name: slow single images, but not long batches
    interval: 1m
    input_series:
      - {series: 'hpnet_request_seconds_bucket{handler="/classify", le="1.0"}', values: 0+100x20 2090+90x20}
      - {series: 'hpnet_request_seconds_bucket{handler="/classify", le="5.0"}', values: 0+100x41}
      - {series: 'hpnet_request_seconds_bucket{handler="/classify", le="+Inf"}', values: 0+100x41}
      - {series: 'hpnet_request_seconds_bucket{handler="/classify/batch", le="1.0"}', values: 0x41}
      - {series: 'hpnet_request_seconds_bucket{handler="/classify/batch", le="5.0"}', values: 0+100x41}
      - {series: 'hpnet_request_seconds_bucket{handler="/classify/batch", le="+Inf"}', values: 0+100x41}
    alert_rule_test:
      - {alertname: HpnetSlow, eval_time: 20m}
      - alertname: HpnetSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: One request in 20 takes over 3s.}

  - name: overload and faults, but not clients that leave or send bad files
    interval: 1m
    input_series:
      - {series: 'hpnet_requests_total{handler="/classify", code="422"}', values: 0+100x41}
      - {series: 'hpnet_requests_total{handler="/readyz", code="200"}', values: 0+9000x41}
      - {series: 'hpnet_requests_total{handler="/model", code="500"}', values: _x25 1x20 2x5}
      - {series: 'hpnet_shed_requests_total{cause="client_gone"}', values: 0+50x41}
      - {series: 'hpnet_shed_requests_total{cause="work"}', values: 0x20 5+5x20}
    alert_rule_test:
      - {alertname: HpnetSheddingLoad, eval_time: 20m}
      - {alertname: HpnetServerFaults, eval_time: 20m}
      - alertname: HpnetSheddingLoad
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 5% of requests are refused for overload.}
      - &fault
        alertname: HpnetServerFaults
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Requests are failing with status 500.}
      - {alertname: HpnetServerFaults, eval_time: 40m}
      - {<<: *fault, eval_time: 48m}

  - name: one image not queued, but not those that the settings leave out
    interval: 1m
    input_series:
      - {series: 'hpnet_review_not_queued_total{cause="sampled"}', values: 0+10x30}
      - {series: 'hpnet_review_not_queued_total{cause="off"}', values: 0+10x30}
      - {series: 'hpnet_review_not_queued_total{cause="full"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: HpnetImagesNotQueued, eval_time: 10m}
      - alertname: HpnetImagesNotQueued
        eval_time: 12m
        exp_alerts:
          - exp_labels: {cause: full, severity: warning}
            exp_annotations: {summary: Rejected images are not reaching the review queue (full).}
      - {alertname: HpnetImagesNotQueued, eval_time: 30m}

  - name: one line that the decision log drops
    interval: 1m
    input_series:
      - {series: 'hpnet_decision_log_dropped_total{cause="stalled"}', values: 0x30}
      - {series: 'hpnet_decision_log_dropped_total{cause="write_failed"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: HpnetDecisionLogDropping, eval_time: 10m}
      - alertname: HpnetDecisionLogDropping
        eval_time: 12m
        exp_alerts:
          - exp_labels: {cause: write_failed, severity: warning}
            exp_annotations: {summary: Answers are missing from the decision log (write_failed).}
      - {alertname: HpnetDecisionLogDropping, eval_time: 30m}

  - name: an image that has waited a day, however many replicas report it
    interval: 1m
    input_series:
      - {series: 'hpnet_review_oldest_age_seconds{instance="a"}', values: 84600+60x60}
      - {series: 'hpnet_review_oldest_age_seconds{instance="b"}', values: 84600+60x60}
    alert_rule_test:
      - {alertname: HpnetBacklogOld, eval_time: 30m}
      - alertname: HpnetBacklogOld
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: An image has waited 1d 0h 30m 0s for a label.}

  - name: audits that stay stalled, but not skips that someone else soon labels
    interval: 1m
    input_series:
      - {series: 'hpnet_audits_stalled{instance="a"}', values: 1x10 0x10 1x30}
      - {series: 'hpnet_audits_stalled{instance="b"}', values: 1x10 0x10 1x30}
    alert_rule_test:
      - {alertname: HpnetAuditsStalled, eval_time: 10m}
      - {alertname: HpnetAuditsStalled, eval_time: 30m}
      - alertname: HpnetAuditsStalled
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Audits are going without labels, so the guarantee is not being checked."}

  - name: a webhook that takes nothing, but not one that fails now and then
    interval: 1m
    input_series:
      - {series: 'hpnet_webhook_deliveries_total{outcome="failed"}', values: 0+1x120}
      - {series: 'hpnet_webhook_deliveries_total{outcome="delivered"}', values: 0+1x30 30x90}
    alert_rule_test:
      - {alertname: HpnetWebhookFailing, eval_time: 30m}
      - alertname: HpnetWebhookFailing
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The webhook is failing, and has taken no event in the last hour."}
