import base64
import csv
import io
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

import toy
from dataset_files import save
from hpnet.errors import HpnetError
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from hpnet.policy.promises import percent
from hpnet.policy.records import Records
from hpnet_training.bundling.records import record_samples
from hpnet_training.datasets.samples import Files, Sample, Skipped
from hpnet_training.evaluation.evaluate import Evaluation, evaluate
from hpnet_training.evaluation.figures import figures_of
from hpnet_training.report import write_report

HALF = Intent(threshold=0.5)
TARGET = Intent(target_error=0.02)
FIVE = [
    ("cat", toy.image(0.1, 0)),
    ("cat", toy.image(0.2, 1)),
    ("dog", toy.image(0.3, 1)),
    ("dog", toy.image(0.8, 1)),
    ("bird", toy.image(0.4, 2, second_look=0.9)),
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self._tree = html, TreeBuilder()
        self.feed(html)
        self.root = self._tree.close()

    def handle_starttag(self, tag, attrs):
        self._tree.start(tag, dict(attrs))
        if tag in ("meta", "img"):
            self._tree.end(tag)

    def handle_endtag(self, tag):
        assert self._tree.end(tag).tag == tag

    def handle_data(self, data):
        self._tree.data(data)

    def all(self, id, tag):
        return self.root.findall(f".//*[@id='{id}']//{tag}")

    def text(self, id):
        return words(self.root.find(f".//*[@id='{id}']"))

    def rows(self, id):
        return [[words(cell) for cell in row] for row in self.all(id, "table/tr")]


def words(element):
    return " ".join(" ".join(element.itertext()).split())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Model.load(toy.write_bundle(tmp_path_factory.mktemp("report") / "pets"), "cpu")


@pytest.fixture
def evaluated(tmp_path):
    def run(model, images=FIVE, intent=HALF):
        samples = []
        for row, (label, data) in enumerate(images):
            save(tmp_path / f"{row}.png", data)
            samples.append(Sample(f"{row}.png", label, row, Files(tmp_path)))
        return Evaluation(
            model=model,
            policy=model.resolve(intent),
            source="test images",
            samples=samples,
            records=record_samples(model.networks, samples, "Testing"),
        )

    return run


@pytest.fixture
def report(tmp_path):
    def write(evaluation):
        write_report(evaluation, path := tmp_path / "new" / "folder" / "report.html")
        page = Page(path.read_text(encoding="utf-8"))
        assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", page.html))
        return page

    return write


def white():
    Image.new("RGB", (8, 8), "white").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def with_manifest(model, **changes):
    manifest = model.bundle.manifest.model_copy(update=changes)
    return replace(model, bundle=replace(model.bundle, manifest=manifest))


def test_a_certified_target_is_said_in_a_sentence(model, evaluated, report):
    verdict = report(evaluated(model, FIVE[:1], TARGET)).text("verdict")
    assert verdict.startswith("Certified With 95% confidence, at most 2% of the accepted images")


def test_headline_figures_without_a_certificate(model, evaluated, report):
    verdict = report(evaluated(model)).text("verdict")
    assert verdict.startswith("No target error is certified")
    for figure in ("Coverage 60%", "Error among accepted 33.3%", "Accuracy 80%", "gets 1 of those"):
        assert figure in verdict


def test_images_that_break_the_guarantee_are_not_shown_as_fine(model, evaluated, report):
    page = report(evaluated(model, [("cat", toy.image(0.1, 1))] * 5, TARGET))
    assert "these images break the bound" in page.text("verdict")
    assert page.all("each-class", "td[@class='bad']")


def test_the_verdict_names_the_classes_that_it_flags_further_down(model, evaluated, report):
    images = [("cat", toy.image(0.1, 0))] * 200 + [("bird", toy.image(0.1, 0))] * 3
    page = report(evaluated(model, images, TARGET))
    assert page.text("verdict").startswith("Certified, but 1 class does worse than the bound")
    assert page.text("flagged") == "bird : 100% of its accepted images get another class."
    assert not page.all("verdict", "div[@class='panel verdict certified']")


def test_every_likely_label_mistake_is_written_to_a_csv(model, evaluated, tmp_path):
    mistakes = 30
    evaluation = evaluated(model, [FIVE[0], *[("cat", toy.image(0.1, 1))] * mistakes])
    evaluation.samples[1] = replace(evaluation.samples[1], name='=1+1, "é"')
    table = write_report(evaluation, tmp_path / "pets.html")
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    names = ['\'=1+1, "é"', *(f"{row}.png" for row in range(2, mistakes + 1))]
    assert [row["image"] for row in rows] == names
    assert {(row["given_label"], row["likely_label"]) for row in rows} == {("cat", "dog")}
    assert "pets-label-mistakes.csv" in (tmp_path / "pets.html").read_text(encoding="utf-8")

    write_report(evaluated(model, FIVE[:1]), tmp_path / "pets.html")
    assert len(table.read_text(encoding="utf-8-sig").splitlines()) == 1


def test_reasons_are_those_that_serving_gives(tmp_path, evaluated, report):
    model = Model.load(toy.write_bundle(tmp_path / "b", size=50, always_review=("bird",)), "cpu")
    random = np.random.default_rng(0)
    images = [toy.image(random.random(), n % 3, random.random()) for n in range(40)] + [white()]
    evaluation = evaluated(model, [("cat", data) for data in images])
    decisions = model.networks.decide([model.networks.decode(d) for d in images], evaluation.policy)
    reasons = [decision.reason or "accepted" for decision in decisions]
    page = report(evaluation)
    shown = {row[0].split()[0]: int(row[1].split()[1]) for row in page.rows("reasons")}
    assert shown == {reason: reasons.count(reason) for reason in reasons}
    assert len(shown) == 5
    early = sum(decision.route is None for decision in decisions)
    assert f"makes {early} of the {41 - shown['accepted']} rejections" in page.text("reasons")


def test_classes_have_counts_and_exact_intervals(model, evaluated, report):
    def cell(count, total):
        low, high = binomtest(count, total).proportion_ci()
        return f"{percent(count / total)} {count} of {total} {percent(low)} to {percent(high)}"

    page = report(evaluated(model))
    assert page.rows("each-class") == [
        ["cat", cell(2, 2), cell(1, 2), cell(0, 1)],
        ["bird", cell(0, 1), "\N{EN DASH}", "\N{EN DASH}"],
        ["dog", cell(1, 2), cell(0, 1), cell(1, 2)],
    ]
    assert page.rows("confusion") == [["cat", *"110"], ["dog", *"020"], ["bird", *"001"]]


def test_a_label_that_the_bundle_lacks_has_its_own_row(model, evaluated, report):
    page = report(evaluated(model, [*FIVE, ("fish", toy.image(0.1, 2))]))
    assert page.rows("confusion")[2:] == [["bird", *"001"], ["not in the bundle", *"001"]]
    assert page.rows("each-class")[1][0] == "not in the bundle"
    assert "fish" not in page.text("doubted")


@pytest.mark.parametrize("threshold", [0, 1e-6, 0.2, 0.5, 0.99999, 1])
def test_histograms_put_each_image_on_its_side(model, evaluated, report, threshold):
    images = [("cat", toy.image(n / 10, n % 2)) for n in range(11)]
    evaluation = evaluated(model, images, Intent(threshold=threshold))
    page, left, counts = report(evaluation), [], []
    for svg in page.all("rejection", "figure/svg")[1:]:
        cut = float(svg.find("line[@class='rule']").get("x1")[:-1])
        bars = [(float(bar.get("x")[:-1]), int(words(bar))) for bar in svg.iter("rect")]
        counts.append(sum(count for _, count in bars))
        left.append(sum(count for x, count in bars if x < cut))
    figures = figures_of(evaluation)
    right, wrong = 6, 5
    assert counts == [right, wrong]
    assert left == [figures.accepted - figures.errors, figures.errors]


def test_the_operating_point_lies_on_the_risk_curve(model, evaluated, report):
    svg = report(evaluated(model)).all("rejection", "figure/svg")[0]
    x, y = (float(svg.find("circle").get(name)[:-1]) for name in ("cx", "cy"))
    baseline, ours = (line.get("points").split() for line in svg.iter("polyline"))
    assert x == 60
    assert f"{x:g},{y:g}" in ours
    assert baseline != ours


def test_routes_show_use_and_cost(model, evaluated, report):
    evaluation = evaluated(model, intent=Intent(threshold=0.5, budget=0.3))
    page = report(evaluation)
    assert [row[:5] for row in page.rows("routes")[:2]] == [
        ["cheap toy", "0%", "80%", "60%", "60%"],
        ["costly toy", "100%", "20%", "20%", "0%"],
    ]
    assert [dot.get("cx") for dot in page.all("routes", "circle")] == ["30.0%", "30.0%"]


def test_one_route_has_no_section_on_routes(model, evaluated, report):
    evaluation = evaluated(model)
    columns = {k: v[:, -1:] for k, v in vars(evaluation.records).items() if v.ndim == 2}
    single = with_manifest(model, routes=model.bundle.manifest.routes[-1:])
    page = report(replace(evaluation, model=single, records=replace(evaluation.records, **columns)))
    assert "Coverage 60%" in page.text("verdict")
    assert 'id="routes"' not in page.html


@pytest.mark.parametrize("images", [FIVE, [("cat", white())]])
def test_nothing_accepted(model, evaluated, report, images):
    page = report(evaluated(model, images, Intent(threshold=0)))
    assert "accepts none" in page.text("verdict")
    assert not page.all("rejection", "circle")


def test_galleries_show_the_right_pictures(model, evaluated, report, tmp_path):
    evaluation = evaluated(model, [*FIVE, ("cat", white())])
    (tmp_path / "3.png").unlink()
    page = report(evaluation)
    shown = [[words(n) for n in page.all(id, "small")] for id in ("easiest", "hardest", "doubted")]
    assert shown == [["0.png", "1.png", "2.png"], ["4.png", "3.png"], ["1.png"]]
    assert [words(name) for name in page.all("unfamiliar", "small")] == ["5.png"]
    assert "can't be read now" in page.text("hardest")
    data = base64.b64decode(page.all("doubted", "img")[0].get("src").partition(",")[2])
    assert Image.open(io.BytesIO(data)).getpixel((4, 4)) == pytest.approx((51, 128, 0), abs=4)


def test_names_stay_text_and_nothing_is_fetched(model, evaluated, report):
    name = '"><script>alert(1)</script>{{ 7 * 7 }}'
    evaluation = evaluated(model)
    odd = [replace(sample, name=name, label=name) for sample in evaluation.samples]
    page = report(
        replace(
            evaluation,
            model=with_manifest(model, classes=(name, "dog", "bird"), training={name: [name]}),
            samples=[*evaluation.samples[:1], *odd[1:]],
            skipped=[Skipped(name, name), Skipped("caf\udce9.jpg", "It is empty.")],
            conflicts=[(odd[0], evaluation.samples[0])],
            notes=[name],
        )
    )
    for id in ("each-class", "confusion", "hardest", "doubted", "conflicts", "data", "bundle"):
        assert name in page.text(id)
    assert "<script" not in page.html
    addresses = re.findall(r'(?:src|href)="([^"]*)', page.html)
    assert addresses
    assert all(address.startswith(("data:image/", "#")) for address in addresses)
    assert not re.search(r"url\(|@import", page.html)


def test_a_large_evaluation_stays_small_and_says_what_was_cut(model, evaluated, report):
    small, count, random = evaluated(model), 100_000, np.random.default_rng(0)
    labels = np.arange(count) % 1000
    scores = random.random((count, 2), np.float32)
    answers = (labels[:, None] + (random.random((count, 2)) < 0.2) * [1, 2]) % 1000
    gate, unfamiliar = scores.min(axis=1), np.zeros(count, bool)
    page = report(
        replace(
            small,
            model=with_manifest(model, classes=tuple(f"class {n}" for n in range(1000))),
            samples=small.samples * (count // 5),
            records=Records(
                labels, gate, unfamiliar, scores, answers, scores, scores, answers, scores
            ),
            skipped=[Skipped(f"{n}.jpg", "It is empty.") for n in range(5000)],
        )
    )
    assert len(page.html) < 600_000
    assert len(page.rows("each-class")) == 1000
    assert "Showing 25 of 1,000 confused pairs" in page.text("confusion")
    assert "Showing 100 of 5,000 skipped files" in page.text("data")
    worst = np.bincount(labels[answers[:, 1] != labels])
    label = worst.argmax()
    assert page.rows("confusion")[0][:3] == [
        f"class {label}",
        f"class {(label + 2) % 1000}",
        f"{worst.max()}% {worst.max()} of 100",
    ]


def test_a_folder_of_images(model, report, tmp_path):
    for row, (label, data) in enumerate(FIVE):
        save(tmp_path / "data" / label / f"{row}.png", data)
    save(tmp_path / "data" / "cat" / "broken.png", FIVE[0][1][:40])
    page = report(evaluate(model, model.resolve(HALF), tmp_path / "data"))
    assert [row[0] for row in page.rows("data")] == ["cat/broken.png"]
    assert "cat/1.png" in page.text("doubted")


@pytest.mark.parametrize("name", ["0.png/report.html", "."])
def test_an_unwritable_path_is_named(model, evaluated, tmp_path, name):
    with pytest.raises(HpnetError, match=re.escape(str(tmp_path / name))):
        write_report(evaluated(model), tmp_path / name)


def test_needs_nothing_from_the_train_extra():
    code = "import sys, hpnet_training.report; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "timm", "onnx", "matplotlib", "sklearn"} & set(loaded)
