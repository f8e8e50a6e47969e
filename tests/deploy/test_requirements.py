"""The images install the wheel without its dependencies, so the pins must not fall behind."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("image", "machine", "runtime"),
    [("cpu", "aarch64", "onnxruntime"), ("cuda", "x86_64", "onnxruntime-gpu")],
)
def test_the_pins_meet_the_dependencies_with_one_runtime_and_no_torch(image, machine, runtime):
    text = (ROOT / "deploy" / "requirements" / f"{image}.txt").read_text()
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", text, re.M))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    platform = {"sys_platform": "linux", "platform_machine": machine}
    extras = project["optional-dependencies"]
    unmet = [
        str(wanted)
        for wanted in map(Requirement, project["dependencies"] + extras["otel"] + extras["s3"])
        if not wanted.marker or wanted.marker.evaluate(platform)
        if wanted.name not in pins or pins[wanted.name] not in wanted.specifier
    ]
    assert not unmet, "run `make -C deploy pins`"
    assert [name for name in pins if name.startswith(("onnx", "torch"))] == [runtime]
    assert "/" not in text, "an index or a path would tie the pins to one machine"


@pytest.mark.parametrize("extras", [[], ["gpu"]])
@pytest.mark.parametrize(
    ("system", "machine"),
    [
        ("linux", "x86_64"),
        ("linux", "aarch64"),
        ("darwin", "arm64"),
        ("win32", "AMD64"),
        ("win32", "ARM64"),
    ],
)
def test_every_platform_gets_one_build_of_the_runtime(system, machine, extras):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = project["dependencies"] + [
        line for extra in extras for line in project["optional-dependencies"][extra]
    ]
    platform = {"sys_platform": system, "platform_machine": machine}
    builds = {
        wanted.name
        for wanted in map(Requirement, lines)
        if wanted.name.startswith("onnxruntime")
        if not wanted.marker or wanted.marker.evaluate(platform)
    }
    assert len(builds) == 1
