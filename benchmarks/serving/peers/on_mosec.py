"""Mosec: one stage with a worker for each core, and batches for small models.

Its docs split decoding from inference to feed a GPU. On a CPU that would only add a copy. On a
GPU it is not done here, so that figure may understate Mosec.
"""

import sys

import mosec
from pipeline import CONFIG, Pipeline


class Classifier(mosec.Worker):
    def __init__(self):
        self.pipeline = Pipeline()

    def deserialize(self, data):
        return data

    def forward(self, data):
        return self.pipeline(data) if self.max_batch_size > 1 else self.pipeline([data])[0]


if __name__ == "__main__":
    sys.argv += ["--address", "127.0.0.1", "--port", str(CONFIG.port), "--log-level", "warning"]
    sys.argv += ["--timeout", "30000"]
    server = mosec.Server()
    server.append_worker(
        Classifier,
        num=CONFIG.workers,
        max_batch_size=CONFIG.batch,
        max_wait_time=1,
        route="/classify",
    )
    server.run()
