"""TextBlob's tagger, dictionaries and singulars, without the seconds that NLTK takes to import.

These parts do not use NLTK, but the package's `__init__` does, so they are loaded without it.
"""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any


def _imported(*names: str) -> list[Any]:
    if "textblob" in sys.modules or not (spec := find_spec("textblob")):
        return [*map(import_module, names)]
    sys.modules["textblob"] = module_from_spec(spec)
    try:
        return [*map(import_module, names)]
    finally:  # A program that imports TextBlob later gets all of it.
        for name in [own for own in sys.modules if own.partition(".")[0] == "textblob"]:
            del sys.modules[name]


_english, _inflect = _imported("textblob.en", "textblob.en.inflect")
tag, lexicon, spelling = _english.tag, _english.lexicon, _english.spelling
singularize = _inflect.singularize
