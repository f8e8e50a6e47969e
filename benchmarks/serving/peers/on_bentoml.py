"""BentoML: a worker for each core, without its access log and metrics.

The route is a mounted ASGI app, which takes the raw body. BentoML's own image inputs go through
multipart parsing or scan the whole body for a URL, and only they can be batched.
"""

import asyncio
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bentoml
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pipeline import CONFIG, Pipeline

app = FastAPI()


@bentoml.service(
    workers=CONFIG.workers, logging={"access": {"enabled": False}}, metrics={"enabled": False}
)
@bentoml.asgi_app(app)
class Classifier:
    def __init__(self):
        self.pipeline, self.thread = Pipeline(), ThreadPoolExecutor(1)

    @app.post("/classify")
    async def classify(self, request: Request):
        files = [await request.body()]
        if CONFIG.batch > 1:  # a model this small takes less time than the hop to a thread
            return JSONResponse(self.pipeline(files)[0])
        answers = await asyncio.wrap_future(self.thread.submit(self.pipeline, files))
        return JSONResponse(answers[0])


if __name__ == "__main__":
    command = [sys.executable, "-m", "bentoml", "serve", "on_bentoml:Classifier"]
    command += ["--working-dir", Path(__file__).parent]
    os.execv(sys.executable, [*command, "--host", "127.0.0.1", "--port", str(CONFIG.port)])
