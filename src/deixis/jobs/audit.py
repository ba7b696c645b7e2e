"""Auditing a referring dataset: a line for each expression, the most suspect first."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from deixis.core.errors import InputError
from deixis.core.files import Json
from deixis.core.limits import check_count, check_text
from deixis.formats.benchmarks.items import Benchmark
from deixis.formats.files.finding import folder_of
from deixis.formats.outputs import OBJECTS, RANKED, SETS
from deixis.formats.referring import Reference, SetReference
from deixis.jobs.runs.folder import RunFolder, check_apart_from, default_folder
from deixis.jobs.runs.objects import object_lines
from deixis.jobs.runs.results import ItemContext, Results, System, by_image
from deixis.jobs.runs.runner import Runner
from deixis.language.tagger import aspects_of
from deixis.listener import audit as listener
from deixis.report.page import write_report
from deixis.report.sheets import audit_sheets
from deixis.results.listener import Audited


def audit(
    path: Path, data: Benchmark[Reference], out: Path | None, limit: int | None, runner: Runner
) -> Path:
    """Audit what the folder has no results for. Returns the folder."""
    runner.messages.note(*data.notes)
    runner.messages.skip(*data.problems)
    settings, home = {"task": "audit-dataset", **runner.models.settings()}, path.resolve()
    out = out or default_folder(
        "deixis-audit", home.name, runner.models.model, [str(home), settings]
    )
    images = folder_of((item.scene.name, item.scene.paths[0]) for item in data.items)
    check_apart_from(out, (path, images))
    chosen = by_image(data.items, lambda item: item.scene.name, 0, limit)
    total = len({item.scene.name for item in data.items})

    with RunFolder.open(out, settings, images) as folder:
        results = Results(folder.store)
        done = sum(not results.work([AUDIT], own) for own in chosen)
        folder.note_progress(done, total, finished=False)
        with runner.within_budget(folder):
            runner.complete(folder, results, [AUDIT], chosen)
        items = [item for own in chosen for item in own if not results.missing([AUDIT], item)]
        if not items and not runner.messages.stopped:
            raise InputError(f"every expression failed, as {runner.messages.failed[0]}")
        lines, scenes = _ranked(results, items), {item.scene.name: item.scene for item in items}
        folder.publish(RANKED, (line for line in lines if "object_ids" not in line))
        if sets := [line for line in lines if "object_ids" in line]:
            folder.publish(SETS, sets)
        else:
            (out / SETS).unlink(missing_ok=True)
        folder.publish(OBJECTS, (line for own in scenes.values() for line in object_lines(own)))
        folder.note_progress(len(scenes), total, finished=not runner.messages.stopped)
        write_report(out, f"Audit of {home.name}", audit_sheets(lines, scenes, aspects_of))
    return out


def _audit_all(context: ItemContext, items: Sequence[Reference]) -> list[Audited]:
    check_count(len(context.regions))
    single = (item for item in items if not isinstance(item, SetReference))
    said = [(check_text(item.texts[0]), item.index(context.regions)) for item in single]
    return listener.audit(context.scorer, said, context.regions)


def _audit(context: ItemContext, item: Reference) -> Json:
    if isinstance(item, SetReference):
        return _audit_set(context, item)
    [audited] = _audit_all(context, [item])
    own = context.regions[audited.target]
    rival = None if audited.rival is None else context.regions[audited.rival]
    return {
        "object_id": own.id,
        "label": own.label,
        "box": own.box.to_list(),
        **{name: audited.to_dict()[name] for name in ("verdict", "suspicion", "failed")},
        "rival_id": rival and rival.id,
        "rival_box": rival and rival.box.to_list(),
    }


def _audit_set(context: ItemContext, item: SetReference) -> Json:
    check_count(len(regions := context.regions))
    text, targets = check_text(item.texts[0]), item.indices(regions)
    verdict, suspicion, found = listener.audit_set(context.scorer, text, targets, regions)
    ids = {"object_ids": [*item.ids], "found_ids": [regions[index].id for index in found]}
    return {
        **ids,
        "verdict": verdict,
        "suspicion": suspicion,
        "confidence": round(1 - suspicion, 6),
    }


AUDIT = System("audit", {"method": "audit"}, _audit, _audit_all)


def _split(item: Reference) -> str | None:
    return item.scene.split if item.split == "all" else item.split


def _ranked(results: Results, items: Iterable[Reference]) -> list[Json]:
    lines = [
        {"image": item.scene.name, "text": item.texts[0], **(results.get(AUDIT, item) or {})}
        | {"image_id": item.scene.id, "split": _split(item), "source": item.source}
        for item in items
    ]
    return sorted(lines, key=lambda line: -line["suspicion"])
