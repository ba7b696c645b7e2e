"""`deixis aspects`."""

import sys
from typing import Annotated

import typer

from deixis.cli import options
from deixis.cli.output import show, show_json
from deixis.core.limits import check_text


def aspects(
    texts: Annotated[list[str], typer.Argument(help="Expressions, or - for one a line of input.")],
    model: Annotated[str | None, typer.Option(help="The folder of `train aspects`.")] = None,
    as_json: options.AsJson = False,
    device: options.Device = None,
) -> None:
    """Tell which of color, location, action and shape each expression uses.

    Example: deixis aspects "the orange" "orange cat on the left"
    """
    if texts == ["-"]:
        texts = [line.strip().removeprefix("\ufeff") for line in sys.stdin if line.strip()]
    from deixis.jobs.aspects import tagged

    found = tagged([check_text(text) for text in texts], model, device)
    for text, own in zip(texts, found, strict=True):
        if as_json:
            show_json({"text": text, "aspects": own})
        else:
            show(f"{','.join(own) or '-':22}  {text}")
