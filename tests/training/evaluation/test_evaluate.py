import json
import re
import shlex

import pytest

import toy
from hpnet.errors import Uncertifiable
from hpnet.inference.model import Model
from hpnet.policy.intent import Intent
from shapes import hpnet


def write_images(root, answered, first=0):
    """`answered` counts the images by their true class and the class that the toy gives them."""
    for number, ((label, answer), count) in enumerate(answered.items()):
        (root / label).mkdir(parents=True, exist_ok=True)
        for i in range(first, first + count):
            image = toy.image(i % 25 / 255, toy.CLASSES.index(answer), (i // 25 * 4 + number) / 255)
            (root / label / f"{answer}-{i}.png").write_bytes(image)
    return root


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return toy.write_bundle(tmp_path_factory.mktemp("toy") / "b", policy=Intent(target_error=0.05))


@pytest.fixture
def missed_target(tmp_path):
    return toy.write_bundle(tmp_path / "my bundle", size=50, policy=Intent(target_error=0.05))


def test_the_worst_class_is_named_though_the_promise_holds(bundle, tmp_path):
    data = write_images(tmp_path, {("cat", "cat"): 96, ("dog", "dog"): 3, ("dog", "cat"): 1})
    done = hpnet("evaluate", bundle, data)
    assert done.exit_code == 0
    assert "dog: 25% missed (1 of its 4 images" in done.stdout
    classes = json.loads(hpnet("evaluate", bundle, data, "--json").stdout)["classes"]
    assert (classes["dog"]["miss_rate"], classes["cat"]["wrong_rate"]) == (1 / 4, 1 / 97)
    assert classes["bird"]["miss_rate"] is None


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_images_that_contradict_the_promise_fail_the_command(bundle, tmp_path, flags):
    data = write_images(tmp_path, {("cat", "cat"): 20, ("dog", "cat"): 20})
    done = hpnet("evaluate", bundle, data, *flags)
    assert done.exit_code == 1
    assert (
        "contradict the promise that at most 5% of the accepted images are wrong: 20 of 40"
        in done.output
    )


def test_errors_above_the_target_by_chance_are_no_contradiction(bundle, tmp_path):
    data = write_images(tmp_path, {("cat", "cat"): 18, ("dog", "cat"): 2})
    assert hpnet("evaluate", bundle, data).exit_code == 0


def test_a_bundle_that_missed_its_target_is_evaluated(missed_target, tmp_path):
    done = hpnet(
        "evaluate", missed_target, write_images(tmp_path / "d", {("cat", "cat"): 9}), "--json"
    )
    assert done.exit_code == 0
    assert json.loads(done.stdout)["certified"] is False
    assert "figures are for rejecting 10%" in done.stderr


def test_classify_names_a_flag_that_makes_that_bundle_usable(missed_target, tmp_path):
    data = write_images(tmp_path / "d", {("cat", "cat"): 1})
    with pytest.raises(Uncertifiable) as refusal:
        hpnet("classify", missed_target, data)
    flag = re.search(r"give (--\S+ \S+)", str(refusal.value))[1]
    assert (
        json.loads(hpnet("classify", missed_target, data, *flag.split()).stdout)["label"] == "cat"
    )


def test_the_advice_to_add_images_adds_each_once(missed_target, tmp_path):
    data = write_images(tmp_path / "new", {("cat", "cat"): 150})
    [advice] = re.findall(r"hpnet (calibrate .*)", hpnet("evaluate", missed_target, data).stderr)
    hpnet(*shlex.split(advice.replace("NEW_IMAGES", str(data))))
    second = Model.load(f"{missed_target}-2")
    assert len(second.evidence.calibration) == 50 + 150
    assert second.resolve(second.bundle.manifest.policy).certified

    write_images(data, {("cat", "cat"): 30}, first=150)
    hpnet("calibrate", second.bundle.path, data, "--add", "--out", tmp_path / "third")
    assert len(Model.load(tmp_path / "third").evidence.calibration) == 50 + 150 + 30


def test_missed_images_contradict_the_promise_for_their_class(bundle, tmp_path):
    data = write_images(tmp_path, {("cat", "cat"): 96, ("dog", "cat"): 4})
    report = tmp_path / "report.html"
    done = hpnet("evaluate", bundle, data, "--max-miss", "dog=2%", "--json", "--report", report)
    overall, missed = json.loads(done.stdout)["promises"]
    assert (done.exit_code, overall["contradicted"], missed["contradicted"]) == (1, False, True)
    assert (missed["label"], missed["images"], missed["errors"]) == ("dog", 4, 4)
    assert "which breaks it" in report.read_text()
