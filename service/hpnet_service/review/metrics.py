"""The queue's metrics. docs/reference/monitoring.md lists them."""

import math

from prometheus_client import Counter, Gauge

from hpnet_service.audits.verdicts import AuditedError
from hpnet_service.metrics import Metrics
from hpnet_service.review.documents import Alarm, Backlog


class ReviewMetrics:
    def __init__(self, metrics: Metrics) -> None:
        def counter(name: str, text: str, label: str, *values: str) -> Counter:
            family = metrics.counter(name, text, label)
            for value in values:  # series that start at 0, so that rate() sees their first event
                family.labels(value)
            return family

        def gauge(name: str, text: str) -> Gauge:
            return metrics.gauge(name, text, "livemostrecent")

        self.queued = metrics.counter("review_queued", "Rejections stored for a person.")
        self.labels = metrics.counter("review_labels", "Labels given or corrected.")
        self.expired = metrics.counter("review_expired", "Images that reached the maximum age.")
        self.audits = metrics.counter("audits", "Requests stored for audit.")
        causes = ("full", "database")
        self.not_queued = counter(
            "review_not_queued",
            "Rejections not stored.",
            "cause",
            *causes,
            "repeated",
            "sampled",
            "off",
        )
        self.audits_missed = counter(
            "audits_missed", "Audits drawn and not stored.", "cause", *causes, "daily_limit"
        )
        self.deliveries = counter(
            "webhook_deliveries",
            "Attempts to deliver an event, and events given up.",
            "outcome",
            "delivered",
            "failed",
            "dropped",
        )
        self.undelivered = gauge("webhook_backlog", "Events not yet delivered.")
        self._items = gauge("review_backlog", "Images that wait for a person.")
        self._bytes = gauge("review_backlog_bytes", "The size of the images that wait.")
        self._age = gauge("review_oldest_age_seconds", "How long the oldest has waited.")
        self._error = gauge("audit_error", "The audited error among accepted images.")
        self._lower = gauge("audit_error_lower", "The lower end of its 95% interval.")
        self._upper = gauge("audit_error_upper", "The upper end of its 95% interval.")
        self._chance = gauge("audit_chance", "The chance that a request is audited.")
        self._audit_age = gauge("audit_oldest_age_seconds", "How long the oldest audit has waited.")
        self._stalled = gauge("audits_stalled", "1 while audits lack the labels to check anything.")
        self._broken = gauge("guarantee_broken", "1 from the alarm until it is acknowledged.")

    def show(self, backlog: Backlog, audited: AuditedError, alarm: Alarm) -> None:
        self._items.set(backlog.items)
        self._bytes.set(backlog.bytes)
        self._age.set(backlog.oldest_age_seconds or 0)
        self._error.set(math.nan if audited.error is None else audited.error)
        self._chance.set(audited.rate)
        self._lower.set(audited.lower)
        self._upper.set(audited.upper)
        self._audit_age.set(audited.oldest_waiting_seconds or 0)
        self._stalled.set(audited.stalled)
        self._broken.set(alarm.on)
