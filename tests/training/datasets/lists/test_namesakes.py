from hypothesis import given, settings
from hypothesis import strategies as st

from hpnet_training.datasets.lists.namesakes import Namesakes

PATHS = st.lists(st.sampled_from("abc"), max_size=3).map(lambda parts: "/".join([*parts, "1.png"]))


@settings(derandomize=True, deadline=None)
@given(st.lists(PATHS, unique=True), PATHS)
def test_two_paths_agree_if_one_ends_in_the_other(paths, written):
    expected = [path for path in paths if path.endswith(written) or written.endswith(path)]
    assert sorted(Namesakes(paths).agreeing(written)) == sorted(expected)


def test_the_closest_share_the_most_folders():
    namesakes = Namesakes(["may/left/1.png", "june/left/1.png", "june/right/1.png"])
    assert namesakes.closest("/mnt/june/left/1.png") == ["june/left/1.png"]
    assert namesakes.closest("july/left/1.png") == ["may/left/1.png", "june/left/1.png"]
