"""A bundle's networks served by hand with Pillow and ONNX Runtime. Every peer runs this.

It uses none of hpnet's code, and does the same model work: gate, routing and second look.
"""

import io
import json
import os
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import onnxruntime as ort
from PIL import Image, ImageOps

CONFIG = SimpleNamespace(**json.loads(os.environ["PEER_CONFIG"]))
PROVIDER, SETTINGS = "CPUExecutionProvider", {}
if CONFIG.device == "cuda":
    ort.preload_dlls()
    # Batches vary in size, and the default search would time every algorithm for each size.
    PROVIDER = "CUDAExecutionProvider"
    SETTINGS = {"cudnn_conv_algo_search": "HEURISTIC"}
    SETTINGS["use_tf32"] = str(int(CONFIG.precision == "float16"))  # as in hpnet


class Network:
    def __init__(self, stage):
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1  # there is a worker for each core
        file = Path(CONFIG.bundle, stage["files"][CONFIG.precision])
        self.session = ort.InferenceSession(file, options, providers=[(PROVIDER, SETTINGS)])
        if PROVIDER not in self.session.get_providers():
            raise RuntimeError(f"{PROVIDER} did not load. Install onnxruntime-gpu[cuda,cudnn].")
        self.session.disable_fallback()
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]
        self.way = stage["preprocess"] and Way(**stage["preprocess"])

    def __call__(self, pictures, context=None):
        feed = {"context": context}
        if self.way:
            feed["image"] = np.stack([picture.pixels(self.way) for picture in pictures])
        results = self.session.run(self.outputs, {name: feed[name] for name in self.inputs})
        return dict(zip(self.outputs, results, strict=True))


class Picture:
    """Decoded once, and resized only for the networks that it reaches."""

    def __init__(self, data, side):
        self.image, self.resized = Image.open(io.BytesIO(data)), {}
        if CONFIG.draft:
            self.image.draft(None, (side, side))
        ImageOps.exif_transpose(self.image, in_place=True)

    def pixels(self, way):
        if way not in self.resized:
            self.resized[way] = way.apply(self.image)
        return self.resized[way]


class Way(NamedTuple):
    version: int
    height: int
    width: int
    channels: int
    crop: float | None
    resample: str
    levels: list[float] | None = None  # the benchmarks have only 8-bit images

    def apply(self, image):
        mode = "L" if self.channels == 1 else "RGB"
        image = image if image.mode == mode else image.convert(mode)
        size, resample = (self.width, self.height), Image.Resampling[self.resample.upper()]
        if self.crop is None:
            image = image.resize(size, resample)
        else:
            image = ImageOps.fit(image, size, resample, bleed=(1 - self.crop) / 2)
        return np.asarray(image).reshape(self.height, self.width, self.channels)


class Pipeline:
    def __init__(self):
        manifest = json.loads(Path(CONFIG.bundle, "manifest.json").read_text())
        routes = manifest["routes"][-1:] if CONFIG.alone else manifest["routes"]
        self.hpnet = None if CONFIG.alone else Network(manifest["hpnet"])
        self.routes = [Network(route) for route in routes]
        self.costs = np.array([route["cost"] for route in routes])
        self.classes = manifest["classes"]
        ways = [net.way for net in [self.hpnet, *self.routes] if net and net.way]
        self.side = round(max(max(way.width, way.height) / (way.crop or 1) for way in ways))
        print("pipeline loaded", flush=True)  # the benchmark waits for one from each worker

    def __call__(self, files):
        pictures = [Picture(data, self.side) for data in files]
        if self.hpnet is None:
            return [self.answer(0, p) for p in self.routes[0](pictures)["probabilities"]]

        seen = self.hpnet(pictures)
        gate = np.where(seen.get("unfamiliar", False), 1, seen["hardness"].astype(float))
        routes = np.full(len(pictures), len(self.routes) - 1)
        if CONFIG.price:
            routes = (seen["shortfall"] + CONFIG.price * self.costs).argmin(axis=1)
        routes[gate > CONFIG.threshold] = -1
        answers = {row: self.answer(gate[row], None) for row in np.flatnonzero(routes < 0)}
        for route, network in enumerate(self.routes):
            if len(rows := np.flatnonzero(routes == route)):
                context = seen["context"][rows] if "context" in seen else None
                said = network([pictures[row] for row in rows], context)
                if "shortfall" in said:  # what is handed on is answered again there
                    extra = CONFIG.price * np.array([0, *self.costs[route + 1 :]])
                    routes[rows] = route + (said["shortfall"][:, route:] + extra).argmin(axis=1)
                hardness = np.maximum(gate[rows], said.get("hardness", 0))
                for row, *found in zip(rows, hardness, said["probabilities"], strict=True):
                    answers[row] = self.answer(*found)
        return [answers[row] for row in range(len(pictures))]

    def answer(self, hardness, probabilities):
        if hardness > CONFIG.threshold:
            return {"status": "rejected", "label": None, "hardness": float(hardness)}
        best = probabilities.argmax()
        return {
            "status": "accepted",
            "label": self.classes[best],
            "confidence": float(probabilities[best]),
            "hardness": float(hardness),
        }
