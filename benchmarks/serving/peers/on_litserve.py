"""LitServe: an inference worker for each core, ZeroMQ queues, and batches for small models."""

from typing import Annotated

import litserve
from fastapi import Body
from pipeline import CONFIG, Pipeline


class Classifier(litserve.LitAPI):
    def setup(self, device):
        self.pipeline = Pipeline()

    def decode_request(self, request: Annotated[bytes, Body()]):
        return request

    def predict(self, x):
        return self.pipeline(x) if self.max_batch_size > 1 else self.pipeline([x])[0]


if __name__ == "__main__":
    wait = 0.001 if CONFIG.batch > 1 else 0
    api = Classifier(max_batch_size=CONFIG.batch, batch_timeout=wait, api_path="/classify")
    # The pipeline picks the device. To LitServe, a worker for each core is all that matters.
    server = litserve.LitServer(
        api, accelerator="cpu", workers_per_device=CONFIG.workers, fast_queue=True
    )
    server.run(
        host="127.0.0.1",
        port=CONFIG.port,
        log_level="warning",
        generate_client_file=False,
        access_log=False,
    )
