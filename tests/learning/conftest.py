"""A server with no model, a person at its queue, and a learner whose training takes no time."""

import io
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from PIL import Image

import toy
from hpnet.bundle.files import Bundle
from hpnet_learning.candidate import Candidate, Exported
from hpnet_learning.learner import Learner
from hpnet_service.audits import draws
from hpnet_service.review import images, leases
from hpnet_service.review.documents import LeasedChoice
from hpnet_training.bundling.records import record_precisions
from reviewing import Reviewer, classify_all, stored
from serving import eventually, serve


@pytest.fixture(scope="session")
def networks(tmp_path_factory):
    return Bundle.open(toy.write_bundle(tmp_path_factory.mktemp("bundles") / "toy", size=20))


@dataclass
class Site:
    """Images are the toy's. `truth` names its three shades, and the hardest get a wrong answer."""

    server: object
    queue: object
    networks: Bundle
    truth: tuple = toy.CLASSES
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))
    datasets: list = field(default_factory=list)

    def __post_init__(self):
        self.reviewer, self.learner = Reviewer(self.server), Learner(self.queue, self.train)

    def images(self, count):
        files = []
        for red, shade, tint, blue in self.random.integers([15, 3, 60, 15], size=(count, 4)):
            colour = red + 200 * (self.random.random() < 0.3), 85 * shade + 12 + tint, blue
            Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
            files.append(file.getvalue())
        return files

    def label_of(self, data):
        red, green, _ = Image.open(io.BytesIO(data)).getpixel((0, 0))
        return self.truth[(green // 85 + (red > 170)) % 3]

    def send(self, count):
        return classify_all(self.server, self.images(count))

    def label(self, most=1000):
        """A label that is none of the item's classes is proposed."""
        for _ in range(most):
            if not (claim := leases.claim(self.queue, "ana")):
                return
            label = self.label_of(images.original(self.queue, claim.id))
            proposal = {"none_of_these": True, "proposed": label}
            choice = {"label": label} if label in toy.CLASSES else proposal
            leases.label(self.queue, claim.id, "ana", LeasedChoice(lease=claim.lease, **choice))

    def train(self, dataset, intent, always_review, device):
        """Learns only which class each shade is."""
        self.datasets.append(dataset)
        fair = [s for s, old in zip(dataset.train, dataset.reviewed, strict=True) if not old]
        fair, manifest = fair + dataset.validation, self.networks.manifest
        graphs = {
            name: data for name, data in toy.contents(self.networks).items() if ".onnx" in name
        }
        seen = record_precisions(manifest, graphs, fair, "cpu")["float32"]
        labels = np.array([sample.label for sample in fair])
        votes = [list(labels[(seen.answers[:, 1] == i) & (seen.gate < 0.6)]) for i in range(3)]
        classes = tuple(str(max(each, key=each.count)) for each in votes)
        manifest = manifest.model_copy(update={"classes": classes, "policy": intent})
        return Candidate(
            classes=classes,
            costs=manifest.costs,
            validation=record_precisions(manifest, graphs, fair, "cpu"),
            export=lambda: Exported(
                manifest, graphs, record_precisions(manifest, graphs, dataset.calibration, "cpu")
            ),
        )

    def step(self):
        """The round's outcome, once the server has taken up what it left."""
        done = self.learner.step()
        version = self.learner.look().served.version
        eventually(lambda: self.server.admin.get("/admin/threshold").json()["version"] == version)
        return done and done.outcome

    def taught(self):
        self.send(160)
        self.label()
        assert self.step() == "promoted"
        return self

    def with_settings(self, **fields):
        queue = replace(self.queue, settings=self.queue.settings.model_copy(update=fields))
        self.learner = Learner(queue, self.train)

    @property
    def labels(self):
        now = self.learner.look()
        return draws.labels(self.queue.database, now.after, now.served.intent)

    @property
    def status(self):
        return self.server.admin.get("/admin/learning").json()

    @property
    def model(self):
        return self.server.http.get("/model").json()


@pytest.fixture
def site_with(tmp_path, networks):
    def start(database_url=None, **fields):
        given = {"classes": ",".join(toy.CLASSES), "target_error": "20%", "audit_rate": 0} | fields
        server = stack.enter_context(serve(tmp_path, database_url=database_url, **given))
        queue = stack.enter_context(stored(tmp_path, database_url, models_dir=tmp_path / "models"))
        return Site(server, queue, networks)

    with ExitStack() as stack:
        yield start


@pytest.fixture
def site(site_with):
    return site_with()
