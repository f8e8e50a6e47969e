import torch

from hpnet_training.heads.familiarity import Familiarity


def cloud(count, seed, spread=1.0):
    return 5 + spread * torch.randn(count, 8, generator=torch.Generator().manual_seed(seed))


def unfamiliar_share(scenes, features):
    """Distance passes everything here, so only the probes speak."""
    familiarity = Familiarity(cloud(2000, 0), torch.ones(2000), -cloud(50, 1), 0, scenes)
    return float(familiarity(features, torch.ones(len(features))).float().mean())


def test_scenes_on_every_side_of_the_real_images_are_unfamiliar():
    scenes = cloud(1000, 2, spread=6)
    assert unfamiliar_share(scenes, cloud(1000, 3, spread=6)) > 0.97
    assert unfamiliar_share(scenes, cloud(1000, 4)) < 0.015


def test_real_images_that_look_like_scenes_stay_familiar():
    assert unfamiliar_share(cloud(1000, 2), cloud(1000, 4)) < 0.015
