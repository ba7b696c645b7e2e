"""Where a model runs, in what precision, and how much work one forward pass may take."""

import logging
import re
import shutil
from dataclasses import astuple, dataclass
from typing import Any

import torch

from deixis.core.errors import ModelError, first_line

EVERY_GPU = "auto"
"""The device that spreads a language model over all GPUs, and the CPU if they are too small."""
FOUR_BITS = "4bit"
"""The precision that keeps a language model's weights in NF4."""
IMAGES_ON_A_GPU = 8
"""Images that are worked on at once, so that their views fill a batch."""
DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_NO_GPU = "Found no NVIDIA driver", "GPUs are available"
_ARCH = re.compile(r"(?:sm|compute)_(\d+)")

log = logging.getLogger(__name__)


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or else the first of CUDA, MPS and CPU that can be used."""
    if name in (None, EVERY_GPU):
        if _has_cuda():
            return torch.device("cuda")
        if torch.backends.mps.is_available():
            return torch.device("mps")
        if fault := _cuda_fault():
            log.warning("the GPU is not used, since %s", fault)
        return torch.device("cpu")
    if str(name).startswith("cuda") and (fault := _cuda_fault()):
        raise ModelError(f"device {name!r} cannot be used, since {fault}")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(
            f"device {name!r} cannot be used ({first_line(error):.120}); "
            "choose cpu, cuda, cuda:N, mps or auto, or leave `device` out"
        ) from None


def _has_cuda() -> bool:
    return torch.cuda.is_available() and not _cuda_fault()


def _cuda_fault() -> str | None:
    """Why torch cannot use this machine's GPU, and the remedy. None if it can, or there is none."""
    try:
        torch.cuda.init()  # Unlike `is_available`, it raises with the cause.
    except (RuntimeError, AssertionError) as error:
        if isinstance(error, AssertionError):  # The build has no CUDA, so it cannot see a GPU.
            remedy = "this build of torch has no CUDA; install one that has"
            return remedy if shutil.which("nvidia-smi") else None
        if any(sign in str(error) for sign in _NO_GPU):
            return None
        return (
            f"CUDA does not start ({first_line(error).split('. ')[0]:.160}); "
            "update the GPU's driver, or install a build of torch that matches it"
        )
    # Such a GPU counts as available, and then fails at its first kernel.
    built = [int(found[1]) for a in torch.cuda.get_arch_list() if (found := _ARCH.match(a))]
    major, minor = max(map(torch.cuda.get_device_capability, range(torch.cuda.device_count())))
    if 10 * major + minor < min(built, default=0):
        return (
            f"this build of torch has no code for compute capability {major}.{minor}; "
            "install one that is built for an older CUDA"
        )
    return None


def tell_placement(name: str, device: torch.device | str, precision: torch.dtype | str) -> None:
    """The command line shows this. A program sees it if it lets `deixis` log at INFO."""
    log.info("%s runs on %s in %s", name, device, str(precision).removeprefix("torch."))


def device_of_worker(name: str | None, number: int) -> str | None:
    """Local workers take the GPUs in turn, unless one device is named."""
    if name in (None, "cuda") and _has_cuda():
        return f"cuda:{number % torch.cuda.device_count()}"
    return name


def images_at_once(name: str | None) -> int:
    """On a CPU one image fills the cores, and working alone keeps its result exactly its own."""
    on_gpu = (name in (None, EVERY_GPU) or str(name)[:4] == "cuda") and _has_cuda()
    return IMAGES_ON_A_GPU if on_gpu else 1


def use_threads(count: int) -> None:
    torch.set_num_threads(count)


def pick_dtype(device: torch.device, name: str | None = None) -> torch.dtype:
    """The named precision, or else bfloat16 where it is native and float32 elsewhere.

    Emulated bfloat16 is several times slower than float32, and float16 overflows in some
    models, so neither is ever chosen unasked.
    """
    if name is not None and name != FOUR_BITS:
        if name not in DTYPES:
            choices = ", ".join([*DTYPES, FOUR_BITS])
            raise ModelError(f"unknown precision {name!r}; choose one of {choices}")
        return DTYPES[name]
    if device.type == "cuda":
        with torch.cuda.device(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        native = bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
    else:
        native = False
    return torch.bfloat16 if native else torch.float32


def is_a_cpu_with_bfloat16(device: torch.device) -> bool:
    return device.type == "cpu" and pick_dtype(device) == torch.bfloat16


def is_a_cpu_with_int8(device: torch.device) -> bool:
    has_avx2 = bool(torch.cpu.get_capabilities().get("avx2"))
    return device.type == "cpu" and has_avx2 and torch.backends.mkldnn.is_available()


def has_vnni() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_vnni"))


@dataclass(frozen=True)
class Budget:
    """Bounds that keep memory flat however many views and texts a call brings."""

    images: int
    """Pictures in one pass of the vision tower."""
    tokens: int
    """New tokens in one pass of the language model, over all rows."""
    context: int
    """Cached tokens that one pass attends to, over all rows."""
    cache_bytes: int
    """Keys and values of views that are kept between calls."""
    view_bytes: int = 256 * 2**20
    """Features that are kept for one image."""

    @classmethod
    def of(cls, model: Any) -> "Budget":
        """On a GPU, from the memory that is still free once the model is loaded."""
        if model.device.type != "cuda":
            return cls(images=1, tokens=256, context=768, cache_bytes=150 * 2**20)
        free, text = torch.cuda.mem_get_info(model.device)[0], model.config.get_text_config()
        heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
        width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
        cached = 2 * text.num_hidden_layers * heads * width * model.dtype.itemsize
        logits = 3 * 4 * text.vocab_size  # Raw, guided and normalised, in float32.
        return cls(
            images=min(max(free // 2**29, 1), 64),
            tokens=min(max(free // 4 // logits, 1), 16_384),
            context=max(free // 4 // cached, 1),
            cache_bytes=free // 8,
            view_bytes=free // 4 // IMAGES_ON_A_GPU,
        )

    def halved(self) -> "Budget":
        return Budget(*(max(bound // 2, 1) for bound in astuple(self)))
