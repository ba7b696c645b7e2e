"""`deixis label` against a mock that takes a second for each reply.

    python benchmarks/throughput.py COCO_SAMPLE

The mock answers as a strong model would, without looking: it gives each object three facts, and
each fact to one object. Times are of the whole command, its start and its report included.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from deixis import open_run

KINDS = {"color": "red{}", "detail": "with a stripe{}", "action": "holding a cup{}"}


def answer(prompt: str) -> dict:
    data = json.loads(prompt.rpartition("\n")[2])
    if "ninths" in prompt:
        return {"answers": [{"entry": own["entry"], "places": []} for own in data]}
    if '"called"' in prompt:

        def facts(number: int) -> list[dict]:
            return [{"kind": k, "words": w.format(chr(96 + number))} for k, w in KINDS.items()]

        return {"objects": [{"number": o["number"], "facts": facts(o["number"])} for o in data]}

    def fits(text: str, number: int | str) -> str:
        own = number != "other" and any(w.format(chr(96 + number)) in text for w in KINDS.values())
        return f"{number} {'yes' if own else 'no'}"

    rows = (", ".join(fits(own["description"], n) for n in own["objects"]) for own in data)
    return {"answers": [{"entry": n, "fits": row} for n, row in enumerate(rows, 1)]}


class Handler(BaseHTTPRequestHandler):
    requests = 0

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        Handler.requests += 1
        time.sleep(1)
        message = {"content": json.dumps(answer(body["messages"][0]["content"][1]["text"]))}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def log_message(self, *arguments: object) -> None:
        pass


def rate(dataset: str, url: str, concurrency: int, images: int) -> float:
    """Requests a second."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "deixis", "label", dataset, "--out", f"{folder}/out"]
        command += ["--endpoint", url, "--model", "mock", "--requests-per", "picture"]
        command += ["--concurrency", str(concurrency), "--limit", str(images)]
        Handler.requests, started = 0, time.monotonic()
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        settings = os.environ | {"DEIXIS_CACHE": folder}
        subprocess.run(command, check=True, capture_output=True, env=settings)
        seconds, summary = time.monotonic() - started, open_run(Path(folder, "out")).summary
        work = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(
        f"{concurrency} in flight: {summary.images} pictures, {Handler.requests} requests in "
        f"{seconds:.1f} s; {work / summary.objects:.3f} core-seconds a box"
    )
    return Handler.requests / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--images", type=int, default=2000, help="With 32 in flight.")
    arguments = parser.parse_args()
    ThreadingHTTPServer.request_queue_size = 256
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        many, one = (
            rate(arguments.dataset, url, *own) for own in ((32, arguments.images), (1, 12))
        )
        server.shutdown()
    print(f"{many / one:.1f} times the throughput")


if __name__ == "__main__":
    main()
