"""YOLOX behind FastAPI, as an experienced user would serve it.

python -m bench.serving_fastapi MODEL WORKERS THREADS_EACH
"""

from __future__ import annotations

import asyncio
import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from bench.python_loop import Yolox, on_onnxruntime


def main(model: Path, workers: int, threads_each: int) -> None:
    yolox, pool, app = (
        Yolox(on_onnxruntime(model, threads_each)),
        ThreadPoolExecutor(workers),
        FastAPI(),
    )

    def answer(file: bytes) -> JSONResponse:
        image = cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            return JSONResponse({"error": "not an image"}, 400)
        rows = yolox.detect(image).tolist()
        found = [{"class": int(row[0]), "score": row[1], "box": row[2:]} for row in rows]
        return JSONResponse({"detections": found})

    async def run(request: Request) -> JSONResponse:
        return await asyncio.get_running_loop().run_in_executor(pool, answer, await request.body())

    app.add_api_route("/run", run, methods=["POST"])
    listening = socket.create_server(("127.0.0.1", 0))
    print(json.dumps({"port": listening.getsockname()[1]}), flush=True)
    config = uvicorn.Config(app, loop="uvloop", http="httptools", log_level="error")
    uvicorn.Server(config).run([listening])


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
