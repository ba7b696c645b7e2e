"""The model's work on an image grows with its boxes, and not with their square."""

from painted import scene

from deixis.core.speaker_options import SpeakerOptions
from deixis.listener.audit import audit
from deixis.speaker import search


def crowd(count):
    """Rows of twenty people in red, and one in blue amid them."""
    corners = [(n % 20 * 50, n // 20 * 90) for n in range(count)]
    things = [("person", "red", (x, y, x + 40, y + 80)) for x, y in corners]
    things[25] = ("person", "blue", things[25][2])
    scorer, regions = scene(*things, size=(1000, count // 20 * 90))
    return scorer, regions, scorer.engine.work


def test_describing_costs_the_same_for_each_box():
    costs = []
    for count in (40, 120):
        scorer, regions, work = crowd(count)
        described = search.describe(scorer, regions, SpeakerOptions(min_confidence=0.3))
        assert [n for n, d in enumerate(described) if "blue" in str(d.expressions)] == [25]
        costs.append({name: total / count for name, total in work.items()})
    assert all(costs[1][name] <= 1.2 * cost for name, cost in costs[0].items())
    assert costs[1]["views"] < 0.1


def test_auditing_costs_the_same_for_each_text_and_still_heeds_every_box():
    costs = []
    for count in (40, 120):
        scorer, regions, work = crowd(count)
        said = [(f"person number {n} in red", n) for n in range(20)]
        *found, moved = audit(scorer, [*said, ("top right person in red", 20)], regions)
        assert {own.verdict for own in found} == {"ambiguous"}
        assert (moved.verdict, moved.rival) == ("wrong-box", 19)
        costs.append(work["scores"])
    assert costs[1] <= 1.2 * costs[0]
