"""An OpenAI-compatible server on 127.0.0.1, whose model sees the paints of flat shapes."""

import base64
import io
import json
import math
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from painted import PAINTS, paint_of
from PIL import Image

PROBE = '{"answers": [{"entry": 1, "fits": "1 yes, 2 no, 3 no, 4 yes"}, '
PROBE += '{"entry": 2, "fits": "1 no, 2 yes, 3 no, 4 yes"}]}'


class Seen(NamedTuple):
    body: dict
    headers: dict
    at: float

    @property
    def prompt(self):
        return self.body["messages"][0]["content"][1]["text"]

    @property
    def jpeg(self):
        url = self.body["messages"][0]["content"][0]["image_url"]["url"]
        return base64.b64decode(url.partition(",")[2])

    @property
    def picture(self):
        return Image.open(io.BytesIO(self.jpeg))

    @property
    def data(self):
        return json.loads(self.prompt.rpartition("\n")[2])

    @property
    def kind(self):
        signs = {"a red shape": "probe", "ninths": "search", '"called"': "propose"}
        signs |= {'"fits"': "verify", "from 0 (wrong)": "rate"}
        return next((kind for sign, kind in signs.items() if sign in self.prompt), "crop")


class Status(NamedTuple):
    code: int
    message: str = "no"
    headers: dict = {}  # noqa: RUF012


def completion(content, finish="stop", **message):
    return {"choices": [{"message": {"content": content, **message}, "finish_reason": finish}]}


def paint(picture):
    """JPEG shifts the paints a little."""
    palette = Image.new("P", (1, 1))
    shades = (255, 0, 0), (0, 0, 255), (0, 128, 0), (255, 255, 0), (200, 180, 160), (0, 0, 0)
    palette.putpalette([own for shade in (*shades, (255, 255, 255)) for own in shade])
    return paint_of(picture.convert("RGB").quantize(palette=palette, dither=0).convert("RGB"))


def close_up(picture, number, count):
    columns = 4 if count <= 8 else 6
    side = 1152 // columns
    top = picture.height - math.ceil(count / columns) * side + (number - 1) // columns * side
    left = (number - 1) % columns * side
    return picture.crop((left + side // 4, top + side // 4, left + side // 2, top + side // 2))


class Mock:
    """`instead` may give another reply to a request: a text, a completion, or a `Status`."""

    def __init__(self):
        self.seen, self.models, self.unboxed = [], ["m", "n"], []
        self.strong, self.logprobs, self.likelihoods, self.sure = True, False, False, 0.99
        self.places = {"left": 1, "middle": 2, "right": 3}
        self.instead, self.delay = lambda seen: None, 0
        self.running = self.most_running = 0
        self.lock = threading.Lock()

    def kinds(self):
        return [own.kind for own in self.seen]

    def text(self, seen):
        if seen.kind == "probe":
            return PROBE if self.strong else "Shapes."
        if seen.kind == "search":
            answers = [{"entry": own["entry"], "places": self.unboxed} for own in seen.data]
            return json.dumps({"answers": answers})
        if seen.kind in ("propose", "verify"):
            return json.dumps(getattr(self, seen.kind)(seen.picture, seen.data))
        own = paint(seen.picture)
        if seen.kind == "rate":
            return "90" if own in seen.data["text"] else "5"
        if "yes or no" in seen.prompt:
            return "Yes." if own in seen.prompt else "No."
        return f"{own.title()}."

    def propose(self, picture, data):
        def facts(number):
            return [{"kind": "color", "words": paint(close_up(picture, number, len(data)))}]

        return {"objects": [{"number": o["number"], "facts": facts(o["number"])} for o in data]}

    def verify(self, picture, data):
        numbers = {n for own in data for n in own["objects"] if n != "other"}
        paints = {n: paint(close_up(picture, n, max(numbers))) for n in numbers} | {"other": "blue"}

        def fits(text, number):
            named = {*PAINTS} & {*text.split()}
            placed = all(own == number for word, own in self.places.items() if word in text)
            return "yes" if named <= {paints[number]} and placed else "no"

        rows = ([f"{n} {fits(own['description'], n)}" for n in own["objects"]] for own in data)
        return {"answers": [{"entry": n, "fits": ", ".join(r)} for n, r in enumerate(rows, 1)]}

    def reply(self, seen):
        found = self.instead(seen)
        found = self.text(seen) if found is None else found
        if not isinstance(found, str):
            return found
        reply = completion(found) | {"usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        if self.logprobs and seen.body.get("logprobs"):
            tokens = re.findall(r" ?\w+|\W", found)
            reply["choices"][0]["logprobs"] = {"content": [*map(self.token, tokens)]}
        if self.likelihoods and "prompt_logprobs" in seen.body:
            words = re.findall(r" ?\w+|\W", "Assistant: " + seen.body["messages"][1]["content"])
            false = {*PAINTS} - {paint(seen.picture)}
            reply["prompt_logprobs"] = [None] + [
                {"7": {"logprob": -9 if w.strip() in false else -1, "decoded_token": w, "rank": 3}}
                for w in words
            ]
        return reply

    def token(self, own):
        """Its chance is split between two spellings, and the rest goes to the opposite answer."""
        other = {"yes": "No", "no": " yes"}.get(own.strip().lower(), "the")
        chances = {own: self.sure / 2, own.upper() + " ": self.sure / 2, other: 1 - self.sure}
        top = [{"token": t, "logprob": math.log(p)} for t, p in (chances | {"a": 1e-9}).items()]
        return {**top[0], "top_logprobs": top}


@contextmanager
def serving(mock):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send(200, {"data": [{"id": own} for own in mock.models]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            headers = {name.lower(): own for name, own in self.headers.items()}
            with mock.lock:
                mock.seen.append(seen := Seen(body, headers, time.monotonic()))
                mock.running += 1
                mock.most_running = max(mock.most_running, mock.running)
            time.sleep(mock.delay)
            reply = mock.reply(seen) if self.path == "/v1/chat/completions" else Status(404)
            with mock.lock:
                mock.running -= 1
            if not isinstance(reply, Status):
                self.send(200, reply)
            elif reply.code:  # 0 hangs up.
                self.send(reply.code, {"error": {"message": reply.message}}, reply.headers)

        def send(self, code, content, headers=()):
            self.send_response(code)
            for header in {"Content-Type": "application/json", **dict(headers)}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

        def handle_error(self, *arguments):
            pass  # A client that has timed out.

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mock.url = f"http://127.0.0.1:{server.server_port}/v1"
        yield mock
        server.shutdown()
