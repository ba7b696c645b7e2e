"""Deixis connects words and image regions in both directions."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from deixis.core.aspects import Aspect
from deixis.core.boxes import Box
from deixis.core.errors import DeixisError, InputError, ModelError
from deixis.core.regions import Region
from deixis.results.guidance import Answer, Grounding, Phrase, Scores
from deixis.results.lines import AuditedExpression, LabelledObject, SetLine
from deixis.results.listener import Audited, Candidate, Located, Soundness, Verdict
from deixis.results.speaker import Declined, Description, Expression, UsedFact

if TYPE_CHECKING:
    from deixis.api.dataset import AnnotatedImage, Dataset, read_dataset
    from deixis.api.deixis import Deixis
    from deixis.api.photo import Photo
    from deixis.api.run import Run, open_run
    from deixis.jobs.export.job import Export

__version__ = version("deixis")
__all__ = [
    "AnnotatedImage",
    "Answer",
    "Aspect",
    "Audited",
    "AuditedExpression",
    "Box",
    "Candidate",
    "Dataset",
    "Declined",
    "Deixis",
    "DeixisError",
    "Description",
    "Export",
    "Expression",
    "Grounding",
    "InputError",
    "LabelledObject",
    "Located",
    "ModelError",
    "Photo",
    "Phrase",
    "Region",
    "Run",
    "Scores",
    "SetLine",
    "Soundness",
    "UsedFact",
    "Verdict",
    "open_run",
    "read_dataset",
]

# These are imported when they are first used, so that `import deixis` stays quick.
_MODULES = {
    **dict.fromkeys(("AnnotatedImage", "Dataset", "read_dataset"), "api.dataset"),
    **dict.fromkeys(("Run", "open_run"), "api.run"),
    "Deixis": "api.deixis",
    "Export": "jobs.export.job",
    "Photo": "api.photo",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'deixis' has no attribute {name!r}")
    return getattr(import_module(f"deixis.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
