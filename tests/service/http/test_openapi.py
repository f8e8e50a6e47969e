"""What `/docs` tells is complete and true."""

import pytest
from fastapi import FastAPI

import toy
from hpnet.answers import Answer
from hpnet.policy.intent import Intent
from hpnet.policy.resolving import CurvePoint
from hpnet.schemas import Batch, ModelInfo, PolicyEntry, PolicyState, Result, Results
from hpnet_service.audits.verdicts import AuditedError
from hpnet_service.http.openapi import describe
from hpnet_service.http.routes import admin, classify, queue, results, review
from hpnet_service.http.routes.admin import Swap
from hpnet_service.review.documents import Alarm, Choice, Claim, Item, LeasedChoice
from hpnet_service.review.results.search import Selection
from reviewing import Reviewer, hire

EXEMPLIFIED = (
    *(Answer, Batch, Intent, Swap, PolicyState, ModelInfo, PolicyEntry, CurvePoint, Result),
    *(Results, Claim, Choice, LeasedChoice, Item, Alarm, AuditedError, Selection),
)


@pytest.fixture(scope="module")
def schema(server):
    return server.http.get("/openapi.json").json()


def operations(schema):
    for path, methods in schema["paths"].items():
        yield from ((method, path, operation) for method, operation in methods.items())


def test_every_field_and_parameter_is_described(schema):
    fields = [
        (f"{name}.{field}", about)
        for name, document in schema["components"]["schemas"].items()
        for field, about in document["properties"].items()
    ]
    parameters = [
        (f"{path} {about['name']}", about)
        for _, path, operation in operations(schema)
        for about in operation.get("parameters", [])
    ]
    assert [name for name, about in fields + parameters if "description" not in about] == []


def test_every_example_is_a_valid_document(schema):
    documents = schema["components"]["schemas"]
    shown = {name: each["examples"] for name, each in documents.items() if "examples" in each}
    assert shown.keys() == {model.__name__ for model in EXEMPLIFIED}
    for model in EXEMPLIFIED:
        for example in shown[model.__name__]:
            assert model.model_validate(example).model_fields_set >= example.keys()


def test_the_example_answers_are_like_real_ones(schema, server):
    content = schema["paths"]["/classify"]["post"]["responses"]["200"]["content"]
    for hardness in (0.1, 0.9):
        real = server.classify(toy.image(hardness), reference="17")
        example = content["application/json"]["examples"][real["status"]]["value"]
        assert (example["hardness"] > example["threshold"]) == (real["status"] == "rejected")
        assert {k for k, v in example.items() if v} == {k for k, v in real.items() if v}


def test_every_refusal_is_documented_for_its_route(schema, fresh, tmp_path):
    fresh.classify(toy.image(0.9))
    [reviewer], item = hire(tmp_path, None, "ana"), Reviewer(fresh).claim()["id"]
    requests = [
        {"headers": {"authorization": ""}},
        {"headers": {"authorization": f"Bearer {reviewer}"}},
        {"params": {"limit": "many", "size": "large"}},
        {"content": b"%PDF-1.7"},
        {"content": b" " * (2**20 + 1)},
        {"json": {"lease": "stale"}},
        {"json": {"threshold": 0.4}, "headers": {"if-match": '"99"'}},
    ]
    seen = set()
    for method, path, operation in operations(schema):
        for address in {path.format(id=key) for key in (item, "0" * 32)}:
            for request in requests:
                if "requestBody" in operation or request.keys() <= {"headers", "params"}:
                    status = fresh.admin.request(method, address, **request).status_code
                    assert str(status) in operation["responses"], (method, path)
                    seen.add(status)
    assert seen >= {401, 403, 404, 409, 412, 413, 415, 422}


def test_requests_that_come_together_can_each_build_the_schema():
    app = FastAPI()
    for routes in (classify, results, review, admin, queue):
        app.include_router(routes.router)
    assert describe(app) == describe(app)
