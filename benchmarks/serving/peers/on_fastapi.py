"""Plain FastAPI: a Uvicorn worker for each core, with uvloop and httptools."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pipeline import CONFIG, Pipeline


@asynccontextmanager
async def lifespan(app):
    app.state.pipeline = Pipeline()
    yield


app = FastAPI(lifespan=lifespan)
thread = ThreadPoolExecutor(1)


@app.post("/classify")
async def classify(request: Request):
    files, pipeline = [await request.body()], app.state.pipeline
    if CONFIG.batch > 1:  # a model this small takes less time than the hop to a thread
        return JSONResponse(pipeline(files)[0])
    return JSONResponse((await asyncio.wrap_future(thread.submit(pipeline, files)))[0])


if __name__ == "__main__":
    uvicorn.run(
        "on_fastapi:app",
        host="127.0.0.1",
        port=CONFIG.port,
        workers=CONFIG.workers,
        access_log=False,
    )
