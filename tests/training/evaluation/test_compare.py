import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

import toy
from hpnet.bundle.files import PROVENANCE, Bundle, pack
from hpnet.errors import DatasetError
from hpnet.policy.intent import Intent
from hpnet_training import datasets
from shapes import hpnet, without_torch


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    return [
        toy.write_bundle(folder / name, size=200, policy=Intent(threshold=threshold))
        for name, threshold in (("old", 0.3), ("new", 0.6))
    ]


@pytest.fixture
def data(tmp_path):
    """Ten easy cats, then eight dogs and two birds that look like dogs, then five hard cats."""
    rows = [("cat", 0, 0.1, 10), ("dog", 1, 0.4, 8), ("bird", 1, 0.5, 2), ("cat", 0, 0.8, 5)]
    for name, looks_like, hardness, count in rows:
        (tmp_path / "data" / name).mkdir(parents=True, exist_ok=True)
        for step in range(count):
            file = tmp_path / "data" / name / f"{hardness}-{step}.png"
            file.write_bytes(toy.image(hardness + step / 200, looks_like))
    return tmp_path / "data"


def test_the_figures_and_the_changed_answers_without_torch(bundles, data):
    found = json.loads(without_torch("compare", *bundles, data, "--json").stdout)
    assert (found["old"]["coverage"], found["old"]["error"]) == (10 / 25, 0)
    assert (found["new"]["coverage"], found["new"]["error"]) == (20 / 25, 2 / 20)
    assert found["new"]["classes"]["bird"] == {"images": 2, "accepted": 2, "missed": 2}
    p_value = pytest.approx(binomtest(0, 10).pvalue)
    assert found["accepted"] == {"only_old": 0, "only_new": 10, "p_value": p_value}
    assert found["wrong"] == {"only_old": 0, "only_new": 2, "p_value": 0.5}
    assert len(found["changes"]) == 10
    assert {(each["old"], each["new"]) for each in found["changes"]} == {(None, "dog")}


def test_the_summary_lists_new_mistakes_first(bundles, data):
    lines = hpnet("compare", *bundles, data).stdout.splitlines()
    assert lines[2].split() == ["coverage", "40%", "80%"]
    assert lines[-10].endswith("(bird): rejected -> dog")


def test_one_policy_for_both_leaves_no_difference(bundles, data):
    found = json.loads(hpnet("compare", *bundles, data, "--reject-rate", "50%", "--json").stdout)
    assert (found["changes"], found["accepted"]["p_value"]) == ([], 1)


def test_images_that_either_bundle_was_trained_on_are_left_out(bundles, data, tmp_path):
    new = Bundle.open(bundles[1])
    seen = datasets.held_out(data, new.provenance, "evaluate").provenance
    trained = replace(seen, splits=np.zeros_like(seen.splits))
    files = toy.contents(new) | {PROVENANCE: pack(vars(trained))}
    with pytest.raises(DatasetError, match="that the bundle was trained on"):
        hpnet("compare", bundles[0], Bundle.write(tmp_path / "b", new.manifest, files).path, data)
