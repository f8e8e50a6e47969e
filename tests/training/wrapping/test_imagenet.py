import pytest

from dataset_files import fill, photo
from hpnet.images import decode, read
from hpnet_training.config import Config
from hpnet_training.networks.trunks import own_trunk
from hpnet_training.wrapping.descriptions import find_aliases
from hpnet_training.wrapping.imagenet import classes_of, with_own_head, wordnet_ids
from shapes import need_weights

NAME = "mobilenetv3_small_100.lamb_in1k"
TENCH = "tench, Tinca tinca"


@pytest.mark.parametrize("label", [TENCH, "tench", "n01440764", "0"])
def test_data_names_a_class_of_imagenet_in_any_usual_way(label, tmp_path):
    classes = classes_of(NAME)
    assert (
        find_aliases((label,), classes, tmp_path, wordnet_ids(classes)).get(label, label) == TENCH
    )


def test_another_thousand_classes_get_no_ids():
    assert wordnet_ids(classes_of(NAME)[::-1]) == {}


@pytest.mark.parametrize("classes", [("ant", "bee"), ("0", "1"), ("n01440764", "scratch")])
def test_other_classes_get_a_new_head(tmp_path, classes):
    need_weights(NAME)
    config = Config(classifiers=(NAME,))
    assert with_own_head(config, fill(tmp_path, range(4), classes, photo)) == config


def test_its_own_classes_keep_its_head_unless_the_user_asks_for_another(tmp_path):
    need_weights(NAME)
    trunk = own_trunk(NAME)
    for seed in range(4):
        [image] = decode(read(photo(seed)), [trunk.preprocess])
        fill(tmp_path, [seed], [str(trunk.apply_to(image[None].copy()).argmax())], photo)
    assert with_own_head(Config(classifiers=(NAME,)), tmp_path).wraps
    assert not with_own_head(Config(classifiers=(NAME,), fine_tune=False), tmp_path).wraps
