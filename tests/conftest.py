import json
from importlib.resources import files
from types import SimpleNamespace

import pytest
import tiny
from hypothesis import settings

from deixis.cli.app import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
settings.load_profile("seeded")


def _saved(folder, parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("llava"), tiny.build("llava"))


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("grounding-dino"), tiny.grounding_dino())


@pytest.fixture(scope="session")
def examples():
    return files("deixis.data") / "examples"


@pytest.fixture
def run(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(
            status=ended.value.code,
            out=out,
            err=err,
            json=lambda: [json.loads(line) for line in out.splitlines()],
        )

    return run
