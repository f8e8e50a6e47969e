from pathlib import Path

import pytest
import yaml

FOLDER = Path(__file__).parents[2] / "deploy" / "kubernetes"


def read(path):
    return yaml.safe_load(path.read_text())


@pytest.mark.parametrize(
    ("example", "base", "image"), [("example", "base", "cpu"), ("example-gpu", "gpu", "cuda")]
)
def test_each_example_names_the_image_that_its_base_needs(example, base, image):
    overlay = read(FOLDER / example / "kustomization.yaml")
    assert overlay["resources"] == [f"../{base}"]
    assert [each["newTag"].rpartition("-")[2] for each in overlay["images"]] == [image]


def test_one_gpu_is_enough():
    patches = read(FOLDER / "gpu/kustomization.yaml")["patches"]
    specs = [read(FOLDER / "gpu" / patch["path"])["spec"] for patch in patches]
    assert [spec["minReplicas"] for spec in specs if "minReplicas" in spec] == [1]
