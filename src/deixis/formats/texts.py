"""Expressions without their pictures, for training the tagger."""

from pathlib import Path
from typing import NamedTuple

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from deixis.core.aspects import Aspect
from deixis.core.errors import InputError
from deixis.formats.files.fields import read_json, read_text, valid
from deixis.formats.files.lines import read_records
from deixis.formats.files.names import photograph
from deixis.formats.readers.refer import FILES, read_refs
from deixis.formats.readers.run import read_labelled, results_in


class Text(NamedTuple):
    text: str
    about: str
    """Its photograph, or the nearest that the file tells. Those that share it stay together."""
    aspects: tuple[Aspect, ...] = ()


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    text: str = Field(validation_alias=AliasChoices("text", "sents", "sent", "caption"))
    image: str = Field(
        "", validation_alias=AliasChoices("image", "img_id", "image_id", "file_name")
    )

    @property
    def about(self) -> str:
        return photograph(self.image) if self.image else self.text


class _Tagged(_Record):
    aspects: tuple[Aspect, ...]


def read_tagged(path: Path, problems: list[str]) -> list[Text]:
    """From JSON Lines such as `aspects --json` prints."""
    records = read_records(path, _Tagged, problems)
    if not (found := [r for r in records if r.text.strip()]):
        raise InputError(f"{path} has no text with aspects: {next(iter(problems), 'it is empty')}")
    return [Text(r.text, r.about, r.aspects) for r in found]


def read_texts(path: Path, problems: list[str]) -> list[Text]:
    """From a referring dataset, JSON or JSON Lines of records, or a text file with one a line."""
    if path.is_dir() and (file := results_in(path)):
        labelled = read_labelled(file, None, problems)
        texts = [
            Text(s.text, own.name) for own, said in labelled for s in said if s.decision != "reject"
        ]
    else:
        texts = [text for file in _files(path) for text in _read(file, problems)]
    if not (texts := [Text(" ".join(t.text.split()), t.about) for t in texts if t.text.strip()]):
        raise InputError(f"{path} has no expression: {problems[0] if problems else 'it is empty'}")
    return texts


def _files(path: Path) -> list[Path]:
    patterns = (*FILES, "[!.]*.jsonl", "[!.]*.json", "[!.]*.txt")
    return (
        next(filter(None, (sorted(path.glob(p)) for p in patterns)), [])
        if path.is_dir()
        else [path]
    )


def _read(file: Path, problems: list[str]) -> list[Text]:
    match file.suffix.lower():
        case ".p":
            return [Text(ref.text, str(ref.annotation_id)) for ref in read_refs(file, problems)]
        case ".jsonl":
            records = read_records(file, _Record, problems)
        case ".json":
            content = read_json(file)
            listed = content.get("images") if isinstance(content, dict) else content  # MDETR's.
            records = [record for _, record in valid(listed, _Record, file, problems)]
        case _:
            return [Text(line, line) for line in read_text(file).splitlines()]
    return [Text(r.text, r.about) for r in records]
