import pytest
import torch
import torch.nn.functional as F

from hpnet_training.heads import ridge

CLASSES, ROWS = 3, 90
LEFT_OUT = [torch.arange(ROWS) % 4 == fold for fold in range(5)]  # the last leaves out nothing


def problem(seed):
    random = torch.Generator().manual_seed(seed)
    places = F.normalize(torch.randn(ROWS, 16, generator=random))
    return torch.exp(places @ places.T - 1), torch.randint(CLASSES, [ROWS], generator=random)


def spanned(similar, landmarks, labels, left_out):
    return ridge.spanned(lambda r: similar[r][:, landmarks], landmarks, labels, CLASSES, left_out)


@pytest.mark.parametrize("seed", range(3))
def test_leaving_rows_out_is_fitting_without_them(seed):
    similar, labels = problem(seed)
    every = ridge.exact(similar.clone(), labels, CLASSES, LEFT_OUT)
    for out, weights in zip(LEFT_OUT, every, strict=True):
        [alone] = ridge.exact(similar[~out][:, ~out], labels[~out], CLASSES, [out[~out]])
        assert torch.allclose(weights[~out], alone, atol=1e-3)
        assert not weights[out].any()


@pytest.mark.parametrize("seed", range(3))
def test_a_row_that_is_left_out_is_no_landmark_either(seed):
    similar, labels = problem(seed)
    landmark, out = torch.arange(ROWS) % 3 == 0, LEFT_OUT[0]
    [weights] = spanned(similar, landmark.nonzero()[:, 0], labels, [out])
    kept = landmark[~out].nonzero()[:, 0]
    [alone] = spanned(similar[~out][:, ~out], kept, labels[~out], [out[~out]])
    assert torch.allclose(weights[~out[landmark]], alone, atol=1e-4)
    assert not weights[out[landmark]].any()


def test_the_two_methods_agree_when_every_row_is_a_landmark():
    similar, labels = problem(0)
    by_landmarks = spanned(similar, torch.arange(ROWS), labels, LEFT_OUT)
    exactly = ridge.exact(similar.clone(), labels, CLASSES, LEFT_OUT)
    assert torch.allclose(similar @ by_landmarks, similar @ exactly, atol=0.01)
