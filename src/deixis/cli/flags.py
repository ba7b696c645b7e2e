"""The library's messages name arguments. The command line shows each as its flag."""

import re

# These have the flag of the same name.
_ARGUMENTS = (
    "concurrency endpoint max_requests precision requests_per reviewed targets timeout "
    "aspects beams box_format box_frame by class_column class_names classes clip_boxes detect "
    "detector device dtype encoder exclude format images limit max_tokens method min_confidence "
    "min_size model noun nouns out partial profile real real_images real_share real_split resplit "
    "sample scheduler seed segmenter skip speaker split splits weights workers"
)
FLAGS = {name: f"--{name.replace('_', '-')}" for name in _ARGUMENTS.split()}
FLAGS |= {"boxes": "--box", "labels": "--label", "masks": "--mask"}
_NAMED = re.compile(rf"`({'|'.join(FLAGS)})(?:=([^`]*))?`")


def with_flags(message: str) -> str:
    def flag(match: re.Match[str]) -> str:
        name, value = FLAGS[match[1]], match[2]
        if value == "False":
            return f"--no-{name[2:]}"
        return name if value in (None, "True") else f"{name} {value.strip(chr(39))}"

    return _NAMED.sub(flag, message)
