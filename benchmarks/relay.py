"""An endpoint whose replies come from elsewhere, to measure a model that cannot run here.

    python benchmarks/relay.py FOLDER --port 8100

Each request is saved as FOLDER/N/picture.png and prompt.txt. It is answered with the content of
FOLDER/N/reply.txt once that exists, so give the client a long --timeout. Have each request answered
by a model that sees no other.
"""

import argparse
import base64
import hashlib
import io
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image


def reply_to(body: dict, folder: Path) -> str:
    picture, text = body["messages"][0]["content"]
    url, prompt = picture["image_url"]["url"], text["text"]
    own = folder / hashlib.sha256((url + prompt).encode()).hexdigest()[:5]
    own.mkdir(parents=True, exist_ok=True)
    Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).save(own / "picture.png")
    (own / "prompt.txt").write_text(prompt + "\n", encoding="utf-8")
    while not (own / "reply.txt").exists():
        time.sleep(0.5)
    time.sleep(0.5)  # It may still be being written.
    return (own / "reply.txt").read_text(encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8100)
    arguments = parser.parse_args()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = {"role": "assistant", "content": reply_to(body, arguments.folder)}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            choice = {"message": message, "finish_reason": "stop"}
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    ThreadingHTTPServer.request_queue_size = 256
    ThreadingHTTPServer(("127.0.0.1", arguments.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
