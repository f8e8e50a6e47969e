"""A reviewer at a test server, and a look into its database."""

import base64
from contextlib import closing, contextmanager

from hpnet_service.audits.traffic import Traffic
from hpnet_service.metrics import Metrics
from hpnet_service.models.active import ActiveModel
from hpnet_service.review import reviewers
from hpnet_service.review.intake.admission import admit
from hpnet_service.review.intake.writer import Intake
from hpnet_service.review.metrics import ReviewMetrics
from hpnet_service.settings import Settings
from hpnet_service.storage.database import Database
from hpnet_service.storage.queue import Queue
from hpnet_service.upload import Upload
from serving import TOKEN


class Reviewer:
    """By default the admin."""

    def __init__(self, server, token=TOKEN):
        self.http, self.headers = server.http, {"authorization": f"Bearer {token}"}

    def get(self, path):
        return self.http.get(path, headers=self.headers)

    def claim(self):
        response = self.http.post("/review/claim", headers=self.headers)
        assert response.status_code in (200, 204), response.text
        return response.json() if response.content else None

    def act(self, action, claim, expect=None, **body):
        path, body = f"/review/{claim['id']}/{action}", {"lease": claim["lease"], **body}
        response = self.http.post(path, json=body, headers=self.headers)
        assert response.status_code in ((expect,) if expect else (200, 204)), response.text
        return response.json() if response.content else None

    def label(self, claim, label, expect=None):
        return self.act("label", claim, expect, label=label)

    def label_all(self, label):
        claims = []
        while claim := self.claim():
            self.label(claim, label)
            claims.append(claim)
        return claims


class Worker:
    """A server's way from a decision to the queue, without its threads, so tests set the clock."""

    def __init__(self, queue, model, policy=None):
        self.queue, self.traffic = queue, Traffic(queue.database)
        self.intake = Intake(queue, ReviewMetrics(Metrics(None)))
        policy = policy or model.resolve(model.bundle.manifest.policy)
        self.active = ActiveModel(model, policy, 1)

    def serve(self, images):
        """Returns how many were stored for audit."""
        self.intake.sampler.follow()
        model, policy, arrivals = self.active.model, self.active.policy, []
        distinct = list(dict.fromkeys(images))
        views = [model.networks.decode(data) for data in distinct]
        decisions = dict(zip(distinct, model.networks.decide(views, policy), strict=True))
        for data in images:
            decision = decisions[data]
            self.traffic.count(1, decision.reason is not None)
            answer = decision.answer(model.bundle.id, policy, 1)
            if arrival := self.intake.select(Upload(data, None), answer, decision, self.active):
                arrivals.append(arrival)
        self.traffic.save()
        admitted = zip(arrivals, admit(self.queue, arrivals), strict=True)
        return sum(bool(each.drawn) and not outcome.audit_missed for each, outcome in admitted)


@contextmanager
def stored(folder, database_url=None, **fields):
    """The queue of the servers that were given this folder and URL."""
    settings = Settings(data_dir=folder / "data", database_url=database_url, **fields)
    with closing(Database(settings)) as database:
        yield Queue(database, settings)


def hire(folder, database_url, *names):
    with stored(folder, database_url) as queue:
        return [reviewers.add(queue.database, name) for name in names]


def classify_all(server, images):
    """In batches, with each image's index as its reference."""
    answers = []
    for first in range(0, len(images), 200):
        sent = [
            {"image": base64.b64encode(data).decode(), "reference": str(index)}
            for index, data in enumerate(images[first : first + 200], first)
        ]
        answers += server.http.post("/classify/batch", json={"images": sent}).json()["results"]
    return answers


def result(server, answer):
    return server.http.get(f"/results/{answer['id']}").json()


def feed(server, after=""):
    return server.admin.get("/results", params={"after": after, "limit": 1000}).json()


def status(server):
    return server.admin.get("/admin/review/status").json()
