"""A real server on 127.0.0.1, in a thread of this process."""

import os
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from deixis.models.model_set import ModelSet
from deixis.web.app import application
from deixis.web.worker import ModelWorker

TOKEN = "word"


@contextmanager
def serving(model, folders=(), open_models=True, images=None):
    worker = ModelWorker(ModelSet(model, None, "none", None, None), ())
    app = application(worker, lambda: folders, TOKEN, open_models=open_models, images=images)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            worker.close()
            server.should_exit = server.force_exit = True
            thread.join()
            worker._thread.shutdown()  # transformers cannot load two models at once.


def shot(page, name):
    """Set DEIXIS_SCREENSHOTS to a folder to keep a picture of each step."""
    if folder := os.environ.get("DEIXIS_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)
