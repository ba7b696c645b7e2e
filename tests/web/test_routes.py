"""The HTTP API, with tiny models."""

import base64
import http.client
import io
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import requests
from PIL import Image
from samples import noise
from serving import TOKEN, serving

from deixis import Deixis, InputError
from deixis.cli.serve import _nearby
from deixis.core.limits import MAX_LABEL
from deixis.models.local.backbone import Backbone
from deixis.web import guard
from deixis.web.worker import ModelWorker

BOXES = [[2, 2, 40, 60], [50, 4, 90, 60]]
PICTURE = noise(96, 64)
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def encoded(image, kind="PNG"):
    image.save(buffer := io.BytesIO(), kind)
    return base64.b64encode(buffer.getvalue()).decode()


IMAGE = encoded(PICTURE)
ASKED = {"id": "a", "image": IMAGE, "text": "a red dog", "boxes": BOXES}


@pytest.fixture
def address(tiny_model, detects):
    detects.append((BOXES[0], "dog", 0.9))
    with serving(tiny_model) as address:
        yield address


def post(address, route, body, **options):
    return requests.post(f"{address}/{route}", json=body, timeout=60, **options)


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def queued(address):
    return requests.get(f"{address}/status", timeout=60).json()["queue"]


def begun(address, route, body, cut=None):
    """A request that is sent, up to `cut`, and never read."""
    content = json.dumps(body).encode()
    head = f"POST /{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n"
    client = socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])))
    client.sendall(f"{head}Content-Type: application/json\r\n\r\n".encode() + content[:cut])
    return client


def test_each_route_answers_as_the_library_does(address, tiny_model):
    def expected(result):
        return {"id": "a", **json.loads(json.dumps(result.to_dict()))}

    look = Deixis(tiny_model).look
    mask = Image.new("1", PICTURE.size)
    mask.paste(1, BOXES[1])
    assert post(address, "locate", ASKED).json() == expected(
        look(PICTURE).locate("a red dog", BOXES)
    )
    asked = ASKED | {"masks": [encoded(mask)], "max_tokens": 4}
    answer = look(PICTURE).ask("a red dog", BOXES, masks=mask, max_tokens=4)
    assert post(address, "ask", asked).json() == expected(answer)
    *pieces, last = map(json.loads, post(address, "ask", asked | {"stream": True}).iter_lines())
    assert ("".join(own["piece"] for own in pieces), last) == (
        answer.text,
        {"result": expected(answer)},
    )
    scored = {"id": "a", "image": f"data:image/png;base64,{IMAGE}", "texts": ["a dog", "a cat"]}
    assert post(address, "score", scored).json() == expected(
        look(PICTURE).score(["a dog", "a cat"])
    )
    described = {"image": IMAGE, "boxes": BOXES, "labels": ["dog"] * 2, "by": "location", "only": 1}
    [own] = post(address, "describe", described).json()["objects"]
    assert (own["object_id"], own["expressions"][0]["text"]) == (2, "the dog on the right")
    paths = requests.get(f"{address}/openapi.json", timeout=60).json()["paths"]
    assert paths.keys() >= {"/describe", "/locate", "/ask", "/score"}


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"image": "secret.png"}, 422, "no path or address is read"),
        ({"image": "http://127.0.0.1/secret.png"}, 422, "no path or address is read"),
        ({"masks": ["secret.png"]}, 422, "no path or address is read"),
        ({"blackout": "secret.png"}, 422, "blackout: Extra inputs"),
        ({"image": IMAGE[:200]}, 422, "cannot be read"),
        ({"text": " "}, 422, "text is empty"),
        ({"text": "a\ud800"}, 422, "nicode"),
        ({"boxes": [[9, 9, 1, 1]]}, 422, "reversed"),
        ({"max_tokens": 5000}, 422, "max_tokens"),
        ({"image": encoded(Image.new("1", (9000, 9000)))}, 413, "scale it down"),
        ({"image": "A" * guard.MAX_BODY}, 413, "32 MB"),
    ],
    ids=range(11),
)
def test_a_bad_request_gets_its_cause_and_reads_no_file(
    address, change, status, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    PICTURE.save("secret.png")
    response = post(address, "ask", ASKED | change)
    assert (response.status_code, cause in response.json()["error"]) == (status, True)
    assert len(response.content) < 300


def test_a_body_of_unknown_length_is_bounded_too(address, monkeypatch):
    monkeypatch.setattr(guard, "MAX_BODY", 1000)
    assert requests.post(f"{address}/ask", iter([b"x" * 600] * 2), timeout=60).status_code == 413
    assert "not JSON" in requests.post(f"{address}/ask", b"{", timeout=60).json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(address, headers, status):
    assert post(address, "locate", ASKED, headers=headers).status_code == status
    assert requests.get(address, headers=headers, timeout=60).status_code == status


def test_with_a_token_only_the_pages_own_files_are_open(tiny_model, detects):
    with serving(tiny_model, open_models=False) as address:

        def status(path, token=None):
            headers = {"Host": "lab.example", "Authorization": token and f"Bearer {token}"}
            return requests.get(address + path, headers=headers, timeout=60).status_code

        assert [status(path) for path in ("/", "/static/page.js", "/static/%2e%2e/app.py")] == [
            200,
            200,
            404,
        ]
        for path in ("/status", "/reviews", "/openapi.json"):
            assert [status(path, token) for token in (None, "wörd", TOKEN)] == [401, 401, 200]
        assert post(address, "locate", ASKED).status_code == 401


def test_without_the_token_nothing_of_a_review_is_read_or_written(label, tiny_model):
    label("--by", "location")
    with serving(tiny_model, [Path("out")]) as address:
        owner = {"headers": BEARER, "timeout": 60}
        [listed] = requests.get(f"{address}/reviews", **owner).json()["folders"]
        route = f"/reviews/{listed['id']}"
        item = requests.get(address + route, **owner).json()["items"][0]

        def status(method, path, **headers):
            """With a client that sends the path as it is written."""
            with closing(http.client.HTTPConnection(address.removeprefix("http://"))) as client:
                body = json.dumps(item | {"decision": "reject"}) if method == "POST" else None
                client.request(method, path, body, {"Content-Type": "application/json", **headers})
                return client.getresponse().status

        for path in ("/reviews", route, f"{route}/picture?image={item['image']}"):
            assert status("GET", path, **BEARER) == 200
            assert status("GET", path) == status("HEAD", path) == 401
            assert status("GET", path, Authorization="Bearer another") == 401
            assert status("GET", path, Host="other.example", **BEARER) == 403
        for start in ("", "/", "/.", "/status/..", "/static/..", "/static/%2e%2e", "/static%2f.."):
            for path in (route, f"{route}/", route.replace("r", "%72"), f"{route}?/status"):
                assert status("GET", start + path) in (401, 404)
                assert status("POST", start + path) == 401
        assert not Path("out/review.jsonl").exists()
        assert [status("GET", path) for path in ("/", "/status", "/openapi.json")] == [200] * 3
        assert post(address, "look", {"image": IMAGE}).status_code == 200


def test_a_class_name_over_the_limit_is_refused_wherever_it_enters(
    address, run, folder, tiny_model
):
    name, cause = "a" * (MAX_LABEL + 1), f"shorten it to {MAX_LABEL}"
    asked = {"id": 1, "image": IMAGE, "boxes": BOXES[:1], "labels": [name]}
    for route, more in (("describe", {}), ("locate", {"text": "a dog"})):
        response = post(address, route, asked | more)
        assert (response.status_code, cause in response.json()["error"]) == (422, True)
    longest = asked | {"labels": [name[1:]], "by": "location"}
    assert post(address, "describe", longest).status_code == 200

    Path("b.jsonl").write_text(json.dumps(asked | {"image": "dog.jpg", "text": "a dog"}))
    assert cause in run("locate", "--batch", "b.jsonl", "--model", tiny_model).json()[0]["error"]
    assert cause in run("describe", "dog.jpg", "--box", "9,9,90,90", "--label", name).err
    with pytest.raises(InputError, match=cause):
        Deixis(tiny_model).look(PICTURE).describe(BOXES[0], label=name)


def test_twenty_clients_get_what_each_gets_alone(address, tiny_model):
    def asked(number):
        body = ASKED | {"id": number, "image": encoded(noise(96, 64, number % 5))}
        body |= {"text": f"dog {number % 7}"} | (
            {"max_tokens": 4, "temperature": 1} if number % 2 else {}
        )
        return post(address, "ask" if number % 2 else "locate", body).json()

    with ThreadPoolExecutor(20) as clients:
        together = list(clients.map(asked, range(20)))
    assert together == [asked(number) for number in range(20)]
    assert not any("error" in own for own in together)


def test_a_full_queue_refuses_until_there_is_room(address):
    with ExitStack() as clients:
        for _ in range(guard.MAX_REQUESTS):
            clients.enter_context(begun(address, "locate", ASKED, cut=9))
        until(lambda: post(address, "locate", ASKED).status_code == 429)
        assert post(address, "locate", ASKED).headers["Retry-After"]
    until(lambda: post(address, "locate", ASKED).status_code == 200)


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_cancels_its_work(address, monkeypatch, stream):
    passes, gate, encode = [], threading.Event(), Backbone._encode

    def held(*arguments):
        passes.append(views := encode(*arguments))
        gate.wait(60)
        return views

    monkeypatch.setattr(Backbone, "_encode", held)
    with begun(address, "ask", ASKED | {"stream": stream}), begun(address, "locate", ASKED):
        until(lambda: passes and queued(address) == 2)
    until(lambda: not queued(address))
    gate.set()
    assert post(address, "detect", {"image": IMAGE}).json()["objects"][0]["label"] == "dog"
    assert len(passes) == 1


def test_a_model_that_cannot_be_loaded_is_explained(detects):
    with serving("./nowhere") as address:
        response = post(address, "ask", ASKED)
        assert (response.status_code, "cannot load model" in response.text) == (503, True)
        assert requests.get(f"{address}/status", timeout=60).json()["state"] == "failed"


def test_the_command_serves_until_it_is_stopped(tiny_options, tiny_detector, run):
    command = "serve", *tiny_options, "--detector", tiny_detector, "--port"
    process = subprocess.Popen(
        [sys.executable, "-m", "deixis", *command, "0"], stderr=subprocess.PIPE
    )
    try:
        printed = process.stderr.readline().decode()
        address, port, token = re.search(r"(http://127.0.0.1:(\d+))/#token=(.+)", printed).groups()
        assert post(address, "locate", ASKED).json()["id"] == "a"
        for given, status in ((TOKEN, 401), (token.strip(), 200)):
            headers = {"Authorization": f"Bearer {given}"}
            assert requests.get(f"{address}/reviews", headers=headers).status_code == status
        assert "cannot listen" in run(*command, port).err
    finally:
        process.send_signal(signal.SIGTERM)
    assert re.fullmatch(
        rb"(note: .*( runs on \S+ in \w+|no profile.*)\s*)+", process.communicate()[1]
    )


@pytest.fixture
def apps(monkeypatch):
    """What `serve` would have served. It loads no model, which would outlive the test."""
    apps = []
    monkeypatch.setattr(ModelWorker, "_load", lambda _: None)
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: apps.append(server.config.app))
    return apps


def test_another_address_gets_a_token_and_sees_only_named_folders(
    run, label, folder, monkeypatch, tiny_model, apps
):
    label("--by", "location")
    assert (_nearby(local=True), _nearby(local=False)) == ([Path("out")], [])
    monkeypatch.setattr(guard, "is_loopback", lambda host: False)
    told = run("serve", "--port", 0, "--model", tiny_model).err
    assert len(apps[0]._token) >= 32
    assert f"#token={apps[0]._token}" in told
    assert not apps[0]._open_paths


def test_a_token_from_the_environment_closes_every_route_and_is_not_printed(
    run, monkeypatch, tiny_model, apps
):
    monkeypatch.setenv("DEIXIS_TOKEN", "my-secret")
    assert "my-secret" not in run("serve", "--port", 0, "--model", tiny_model).err
    assert (apps[0]._token, list(apps[0]._open_paths)) == ("my-secret", [])


def exported(run, folder, *more):
    run("export", folder, "--format", "odvg", "--out", "odvg", *more)
    texts = (file.read_text() for file in sorted(Path("odvg").glob("train*.jsonl")))
    lines = (json.loads(line) for text in texts for line in text.splitlines())
    return [line["grounding"]["caption"] for line in lines]


@pytest.mark.parametrize("kind", ["label", "audit"])
def test_decisions_survive_a_resume_and_export_honours_them(run, label, tiny_model, kind):
    label("--by", "location", "--limit", 3 if kind == "audit" else 1)
    out = Path("audited" if kind == "audit" else "out")

    def resume(*more):
        if kind == "audit":
            return run("audit", "out", "--out", out, "--model", tiny_model, *more)
        return label("--by", "location", *more)

    resume("--limit", 2)
    with serving(tiny_model, [out]) as address, requests.Session() as owner:
        owner.headers.update(BEARER)
        [listed] = owner.get(f"{address}/reviews", timeout=60).json()["folders"]
        route = f"reviews/{listed['id']}"
        items = owner.get(f"{address}/{route}", timeout=60).json()["items"]
        assert [i["confidence"] for i in items] == sorted(i["confidence"] for i in items)
        for number, decision in (
            (0, "reject"),
            (1, "reject"),
            (1, "accept"),
            (2, "edit"),
            (3, "reject"),
            (3, None),
        ):
            body = items[number] | {"decision": decision, "edited": " the  blue one "}
            assert owner.post(f"{address}/{route}", json=body).status_code == 200
        assert owner.post(f"{address}/{route}", json=body | {"text": "unknown"}).status_code == 422
        assert (
            owner.post(
                f"{address}/{route}", json=body | {"decision": "edit", "edited": ""}
            ).status_code
            == 422
        )
        for image, status in ((items[0]["image"], 200), ("../data/dog.jpg", 404)):
            response = owner.get(f"{address}/{route}/picture", params={"image": image}, timeout=60)
            assert response.status_code == status
        assert resume().status == 0
        again = owner.get(f"{address}/{route}", timeout=60).json()
    assert again["decided"] == {"reject": 1, "accept": 1, "edit": 1}
    assert len(exported(run, out)) == again["total"] - 1
    assert sorted(exported(run, out, "--reviewed")) == sorted([items[1]["text"], "the blue one"])
    assert "the blue one" in exported(run, out, "--min-confidence", 1)
