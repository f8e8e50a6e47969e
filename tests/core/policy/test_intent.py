import pytest

from hpnet.errors import PolicyError
from hpnet.policy.intent import Intent


@pytest.mark.parametrize("typed", [0.007, "0.007", "0.7%", " 0.7 % ", ".7%", "7e-1%"])
def test_a_rate_is_a_fraction_or_a_percentage(typed):
    assert Intent.parse(target_error=typed).target_error == 0.007


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"threshold": float("nan")}, "threshold nan"),
        ({"threshold": "nan%"}, "finite number"),
        ({"threshold": -0.1}, "greater than or equal to 0"),
        ({"threshold": True}, "such as 0.02"),
        ({"target_error": 2}, "less than or equal to 1; give a fraction"),
        ({"target_error": "2,5%"}, "'2,5%': give a fraction such as 0.02"),
        ({"target_error": 1}, "for one percent"),
        ({"target_error": 0}, "between 0 and 1"),
        ({"target_error": 1e-300}, "can't be certified"),
        ({"reject_rate": 1}, "for one percent"),
        ({"treshold": 0.5}, "treshold"),
        ({"threshold": 0.5, "reject_rate": 0.1}, "only one of reject_rate and threshold"),
    ],
)
def test_a_mistake_is_named(values, message):
    with pytest.raises(PolicyError, match=message):
        Intent.parse(**values)


def test_a_change_keeps_what_it_leaves_out():
    intent = Intent(target_error=0.02, budget=0.4)
    assert intent.updated(Intent()) == intent
    assert intent.updated(Intent(threshold=0)) == Intent(threshold=0, budget=0.4)
    assert intent.updated(Intent(budget=0)) == Intent(target_error=0.02, budget=0)
