"""Documents that could really be sent. From a schema alone, `/docs` makes up impossible ones."""

from typing import Any

_MODEL, _ITEM, _LEASE, _CLASSES = "9f2c41d07b6e", "c07a" * 8, "e3b8" * 8, "41d9" * 8
_QUEUED, _LABELLED = "2027-01-02T13:58:40Z", "2027-01-02T14:03:11Z"
_PROMISE = (
    "With 95% confidence, at most 2% of the accepted images are wrong, "
    "on traffic like the calibration set."
)

_accepted = {
    "id": "7d20" * 8,
    "status": "accepted",
    "label": "tulips",
    "confidence": 0.97,
    "top": [{"label": "tulips", "confidence": 0.97}, {"label": "roses", "confidence": 0.03}],
    "hardness": 0.021,
    "threshold": 0.185,
    "reason": None,
    "route": "cheap",
    "review": None,
    "model": _MODEL,
    "policy_version": 3,
    "reference": "order-16",
}
_rejected = _accepted | {
    "id": "5be1" * 8,
    "status": "rejected",
    "label": None,
    "confidence": None,
    "top": [],
    "hardness": 0.74,
    "reason": "hard",
    "route": None,
    "review": "queued",
    "reference": "order-17",
}
_intent = {"target_error": 0.02, "reject_rate": None, "threshold": None, "budget": 0.5}
_figures = {
    "intent": _intent,
    "threshold": 0.185,
    "certified": True,
    "error_bound": 0.02,
    "expected_reject_rate": 0.09,
    "expected_error": 0.011,
    "expected_cost": 0.5,
}
_policy = {"model": _MODEL, "version": 3, "dry_run": False, "guarantee": _PROMISE, **_figures}
_labelling = {
    "state": "labelled",
    "label": "tulips",
    "proposed": None,
    "by": "ana",
    "at": _LABELLED,
    "revision": 42,
}
_result = {
    "id": _rejected["id"],
    "reference": "order-17",
    "application": "shop",
    "item": _ITEM,
    "received_at": _QUEUED,
    "audit": False,
    "model": _MODEL,
    "policy_version": 3,
    **_labelling,
}

EXAMPLES: dict[str, list[Any]] = {
    "Answer": [_accepted, _rejected],
    "Batch": [{"results": [_accepted, _rejected]}],
    "Intent": [{"target_error": 0.02}, {"max_miss": {"tulips": "1%"}}],
    "Swap": [{"bundle": "flowers-v2"}],
    "PolicyState": [_policy],
    "ModelInfo": [
        {
            "id": _MODEL,
            "classes": ["roses", "tulips"],
            "device": "cpu",
            "precision": "int8",
            "hpnet": "mobilenet",
            "routes": [
                {"name": "cheap", "network": "linear head", "cost": 0},
                {"name": "costly", "network": "resnet50", "cost": 1},
            ],
            "policy": _policy,
            "guarantee": _PROMISE,
            "alarm": None,
        }
    ],
    "PolicyEntry": [
        {
            "version": 3,
            "at": "2027-01-02T09:12:05Z",
            "who": "admin@192.0.2.7",
            "action": "policy",
            "model": _MODEL,
            "bundle": "flowers",
            "intent": _intent,
            "threshold": 0.185,
            "precision": "int8",
            "resolved": {"int8": {**_figures, "price": 0.04}},
            "pinned": _intent,
        }
    ],
    "CurvePoint": [{"threshold": 0.185, "coverage": 0.91, "error": 0.011}],
    "Result": [_result],
    "Results": [{"results": [_result], "cursor": "57", "more": False}],
    "Selection": [{"reference": "order-17"}, {"prefix": "customer-4/", "application": "shop"}],
    "Claim": [
        {
            "id": _ITEM,
            "lease": _LEASE,
            "expires_at": "2027-01-02T14:08:02Z",
            "lease_seconds": 300,
            "class_list": _CLASSES,
            "suggestions": [{"label": "tulips", "confidence": 0.56}],
            "reason": "hard",
            "hardness": 0.74,
            "audit": False,
            "reference": "order-17",
            "queued_at": _QUEUED,
            "backlog": 31,
        }
    ],
    "Choice": [{"label": "tulips"}, {"none_of_these": True, "proposed": "orchid"}],
    "LeasedChoice": [{"lease": _LEASE, "label": "tulips"}],
    "Item": [{"id": _ITEM, "class_list": _CLASSES, "audit": False, **_labelling}],
    "Alarm": [{"on": False, "since": None, "acknowledged_by": None, "acknowledged_at": None}],
    "AuditedError": [
        {
            "rate": 0.0015,
            "labelled": 212,
            "wrong": 3,
            "skipped": 1,
            "waiting": 2,
            "held_back": 0,
            "oldest_waiting_seconds": 95.2,
            "stalled": False,
            "error": 0.019,
            "lower": 0.001,
            "upper": 0.068,
            "error_bound": 0.02,
        }
    ],
}
"""By the name of their schema. `/docs` shows the first."""
