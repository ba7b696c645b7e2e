"""Runs on Dask, with real processes on 127.0.0.1."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from distributed import Client
from labelling import multiply, wait_for_lines

from deixis import Deixis, open_run
from deixis.models.hardware import device_of_worker

HERE = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture
def start():
    started = []

    def start(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options))
        return started[-1]

    yield start
    for process in reversed(started):
        process.kill()
        process.wait()


@pytest.fixture
def command(run, folder, tiny_options):
    multiply(folder, 4)
    Path("300dog.jpg").write_bytes(b"broken")
    command = "label", ".", *tiny_options, "--no-detect", "--out"
    run(*command, "whole")
    return command


def assert_same_as_one_process():
    assert (
        Path("out/expressions.jsonl").read_bytes() == Path("whole/expressions.jsonl").read_bytes()
    )
    assert json.loads(Path("out/failures.jsonl").read_text())["image"] == "300dog.jpg"


def test_a_cluster_that_loses_a_worker_gives_what_one_process_does(
    start, command, folder, tmp_path, run, tiny_options
):
    file = tmp_path / "scheduler.json"
    start("dask", "scheduler", *HERE, "--port", 0, "--scheduler-file", file, cwd=tmp_path)
    while not file.exists() or not file.read_text().strip().endswith("}"):
        time.sleep(0.05)
    address = json.loads(file.read_text())["address"]
    options = "--no-nanny", "--nthreads", 1, "--memory-limit", 0
    workers = [start("dask", "worker", address, *HERE, *options, cwd=tmp_path) for _ in range(2)]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        labelling = start("deixis", *command, "out", "--scheduler", address)
        wait_for_lines(folder, 9, labelling)
        assert 0 < sum(map(len, client.processing().values())) <= 4
        workers[0].kill()
        assert labelling.wait() == 1
    assert_same_as_one_process()

    audit = "audit", "out", *tiny_options, "--limit", 2, "--json", "--out"
    spread, alone = run(*audit, "a", "--scheduler", address).json(), run(*audit, "b").json()
    assert [line["verdict"] for line in spread] == [line["verdict"] for line in alone] != []
    model, encoder, segmenter = tiny_options[1::2]
    deixis = Deixis(model, encoder=encoder, segmenter=segmenter)
    joined = deixis.label(".", out="d", detect=False, limit=2, scheduler=address)
    assert list(joined) == list(open_run("whole"))[: len(joined)] != []
    result = run("label", ".", "--model", "./none", "--out", "c", "--scheduler", address)
    assert (result.status, "cannot load model" in result.err) == (2, True)


def test_local_workers_give_what_one_process_does_and_stay_on_this_machine(start, command, folder):
    labelling = start("deixis", *command, "out", "--workers", 2)
    wait_for_lines(folder, 1, labelling)
    family = [parent := psutil.Process(labelling.pid), *parent.children(recursive=True)]
    assert {link.laddr.ip for one in family for link in one.net_connections()} == {"127.0.0.1"}
    assert labelling.wait() == 1
    assert not psutil.wait_procs(family[1:], timeout=20)[1]
    assert_same_as_one_process()


def test_local_workers_take_the_gpus_in_turn(monkeypatch):
    assert device_of_worker("cpu", 1) == "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [device_of_worker(None, n) for n in range(3)] == ["cuda:0", "cuda:1", "cuda:0"]
    assert device_of_worker("cuda:1", 0) == "cuda:1"
