"""Fetching checkpoints, with one-line errors and without running code that they carry."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transformers import BitsAndBytesConfig

from deixis.core.errors import DeixisError, DetectorError, ModelError, first_line
from deixis.models.memory import shortage
from deixis.models.quiet import quietly
from deixis.models.revisions import name_and_revision

_MORE_ROOM = "close other programs that use it, or choose a smaller model or another device"
# transformers patches its own classes while it loads. Two loads at once would leave the patches on.
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def loading(
    name: str, remedy: str, failure: type[ModelError] = ModelError, more_room: str = _MORE_ROOM
) -> Iterator[None]:
    """Turn whatever goes wrong while `name` is fetched or read into a one-line `failure`.

    `more_room` takes the place of `remedy` when memory runs out.
    """
    role = "detector" if failure is DetectorError else "model"
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise failure(f"cannot load {role} {name!r} (no such folder); {remedy}")
    try:
        # transformers reports at length on weights that a checkpoint has to spare.
        with _ONE_AT_A_TIME, quietly():
            yield
    except DeixisError:
        raise
    except Exception as error:  # The hub, safetensors and transformers share no base class.
        if memory := shortage(error):
            # Never a `DetectorError`, after which work would go on with worse results.
            raise ModelError(
                f"cannot load {role} {name!r} ({memory} is too small); {more_room}"
            ) from error
        if "automatic conversion of the weights" in str(error):
            # transformers drops the cause of a failure to quantise or merge a weight.
            raise failure(
                f"cannot load {role} {name!r} (its weights could not be converted, which happens "
                f"when memory runs out); {more_room}"
            ) from error
        raise failure(
            f"cannot load {role} {name!r} ({first_line(error):.200}); {remedy}"
        ) from error


def pretrained(auto_class: Any, name: str, **options: Any) -> Any:
    name, revision = name_and_revision(name)
    return auto_class.from_pretrained(
        name, revision=revision or "main", trust_remote_code=False, **options
    )


def weights(auto_class: Any, name: str, **options: Any) -> Any:
    """A model in evaluation mode. Refuses a checkpoint that would leave weights random."""
    model, report = pretrained(auto_class, name, output_loading_info=True, **options)
    if missing := sorted(report["missing_keys"]):
        raise ValueError(f"its checkpoint lacks {len(missing)} weights, such as {missing[0]}")
    return model.eval()


def in_four_bits(compute: Any) -> dict[str, Any]:
    """Options for `weights`. A vision tower is small and easily harmed, so it stays as it is."""
    if not find_spec("bitsandbytes"):
        raise ModelError("`dtype='4bit'` needs bitsandbytes; install deixis[large]")
    whole = ["lm_head", ".*(vision|visual|projector|connector).*"]
    options = {"bnb_4bit_quant_type": "nf4", "bnb_4bit_compute_dtype": compute}
    config = BitsAndBytesConfig(load_in_4bit=True, llm_int8_skip_modules=whole, **options)
    return {"quantization_config": config}


def spare_odd_layers(model: Any) -> None:
    """Keep 4-bit layers from a CPU kernel that cannot take their shape.

    On processors with bfloat16, bitsandbytes rearranges every layer into tiles of 32 outputs and
    one block of inputs, and crashes on a remainder. Its general kernel takes any shape.
    """
    for layer in model.modules():
        if getattr(layer, "support_avx512bf16_for_cpu", False) and (
            layer.out_features % 32 or layer.in_features % layer.weight.blocksize
        ):
            layer.support_avx512bf16_for_cpu = False
