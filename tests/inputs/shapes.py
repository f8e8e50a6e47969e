"""A task that small networks learn in seconds, and running `hpnet` on it."""

import json
import subprocess

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from dataset_files import save
from hpnet_cli.main import app
from serving import HPNET


def pattern(kind, seed, side=28):
    """The class's own blotches under a varying amount of other blotches."""
    own = np.random.default_rng([kind]).normal(size=(5, 5))
    random = np.random.default_rng([kind, seed, 1])
    mixed = own + random.uniform(0.1, 1.6) * random.normal(size=(5, 5))
    coarse = Image.fromarray((128 + 45 * mixed).clip(0, 255).astype(np.uint8))
    return coarse.resize((side, side), Image.Resampling.BICUBIC)


def write_classes(root, counts, first=0, side=28):
    for kind, (name, count) in enumerate(counts.items()):
        for seed in range(first, first + count):
            save(root / name / f"{seed}.png", pattern(kind, seed, side), "PNG")
    return root


def hpnet(*arguments):
    """Run the command in this process, where torch is already loaded. Errors are raised."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def figures(*arguments):
    return json.loads(hpnet(*arguments, "--json").stdout)


def classified(bundle, *arguments):
    lines = hpnet("classify", bundle, *arguments).stdout.splitlines()
    return [json.loads(line) for line in lines]


def without_torch(*arguments):
    """Run the command as a process in which the `train` extra can't be imported."""
    block = "import sys; sys.modules.update(dict.fromkeys(['torch', 'timm', 'onnx'])); "
    command = [*HPNET[:2], block + HPNET[2], *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def need_weights(name):
    import timm

    try:
        timm.create_model(name, pretrained=True)
    except OSError:
        pytest.skip(f"can't download the weights of {name}")
