"""Which facts the speaker says, and how sure it is."""

import numpy as np
import pytest
from painted import scene

from deixis.core.aspects import Aspect
from deixis.core.regions import Region
from deixis.core.speaker_options import SpeakerOptions
from deixis.language import statements
from deixis.speaker import heard, search
from deixis.speaker.choose import Chooser, Claim
from deixis.speaker.group import groups, with_nouns


def at(x, y=170, side=150):
    return x, y, x + side, y + side


def said(scorer, regions, **options):
    described = search.describe(scorer, regions, SpeakerOptions(**options))
    return [{own.text for own in d.expressions} for d in described]


def group_of(scorer, regions):
    named = with_nouns(scorer, regions)
    return groups(scorer, named, named)[0]


def test_no_word_rules_out_nobody_unless_it_is_asked_for():
    cups = scene(("cup", "red", at(20)), ("cup", "blue", at(700)), ("ball", "green", at(350, 0)))
    red, _, ball = said(*cups)
    assert {"the red cup", "the cup on the left"} <= red
    assert not any("red" in text and "left" in text for text in red)
    assert ball == {"the ball"}
    assert "the red cup on the left" in said(*cups, by=(Aspect.COLOR, Aspect.LOCATION))[0]


def test_an_expression_lists_its_facts():
    things = scene(("cup", "red", at(20)), ("cup", "blue", at(700)), ("ball", "green", at(350)))
    cup, _, ball = search.describe(*things, SpeakerOptions())
    said = (*cup.expressions, *ball.expressions)
    facts = {e.text: [(f.text, f.kind) for f in e.facts] for e in said}
    assert facts["the ball"] == [("ball", "class")]
    assert facts["the red cup"] == [("cup", "class"), ("red", "color")]
    assert ball.declined == ()


def test_a_place_is_added_only_among_those_that_a_fact_leaves():
    paints = "blue", "red", "red", "blue"
    cups = scene(*(("cup", paint, at(20 + 220 * n)) for n, paint in enumerate(paints)))
    texts = said(*cups)[1]
    assert "the red cup on the left" in texts
    assert "the red cup" not in texts


@pytest.mark.parametrize(
    ("own", "rival", "kept"), [(0.99, 0.01, True), (0.5, 0.01, False), (0.99, 0.5, False)]
)
def test_a_fact_must_be_true_of_the_object_and_false_of_its_rival(own, rival, kept):
    group = group_of(*scene(("cup", "red", at(300)), ("cup", "red", at(310))))
    claim = Claim(statements.detail("cup", "a lid"), own, np.array([rival]))
    found = Chooser(group, group.targets[0], [claim], 0.8).fewest()
    assert [(e.text, e.facts[1].probability) for e in found] == [("the cup with a lid", own)] * kept


def test_two_facts_are_joined_where_each_rules_out_one_rival():
    group = group_of(*scene(*(("cup", "red", at(300 + 5 * n)) for n in range(3))))
    claims = [
        Claim(statements.color("cup", "red"), 0.99, np.array([0.99, 0.01])),
        Claim(statements.detail("cup", "a lid"), 0.99, np.array([0.01, 0.99])),
        Claim(statements.quality("cup", "empty"), 0.99, np.array([0.99, 0.99])),
    ]
    [only] = Chooser(group, group.targets[0], claims, 0.8).fewest()
    assert (only.text, only.aspects) == ("the red cup with a lid", ("color",))


def test_phrases_differ_from_each_other():
    group = group_of(*scene(("person", "red", at(300)), ("person", "red", at(310))))
    facts = [statements.clothing(words, ["red"]) for words in ("red", "a red shirt")]
    claims = [Claim(f, 0.99, np.array([0.01])) for f in (*facts, statements.having("cup"))]
    found = Chooser(group, group.targets[0], claims, 0.8).fewest()
    assert {e.text for e in found} == {"the person in red", "the person holding a cup"}


def test_a_lower_threshold_only_adds_expressions_below_the_higher():
    cups = scene(("cup", "red", at(300, side=20)), ("cup", "blue", at(305, 200, side=20)))
    low, high = (search.describe(*cups, SpeakerOptions(min_confidence=c))[0] for c in (0.05, 0.99))
    assert "the red cup" in [own.text for own in low.expressions]
    assert high.expressions == ()
    assert not cups[0].engine.work  # They are too small for the model.


def helmets():
    people = [("person", "red", (50, 50, 300, 480)), ("person", "blue", (330, 50, 580, 480))]
    worn = [("helmet", "yellow", at(x, 60, 70)) for x in (140, 420)]
    scorer, regions = scene(*people, *worn, ("person", "green", (620, 50, 870, 480)))
    scorer.engine.also_true = ("wearing a helmet",)
    return scorer, regions


def test_a_thing_is_told_by_who_wears_it():
    texts = said(*helmets(), class_names=True)[2]
    assert any(text.startswith("the helmet of the person") for text in texts)
    assert not any("blue" in text or "right" in text for text in texts)


def test_its_wearer_needs_no_box():
    scorer, regions = helmets()
    people = [Region(r.id, r.box, r.label, score=0.99) for r in regions[:2]]
    options = SpeakerOptions(class_names=True)
    first, _ = search.describe(scorer, regions[2:4], options, around=lambda noun: people)
    assert any(own.text.startswith("the helmet of the person") for own in first.expressions)


def test_a_models_own_phrases_are_tested_on_their_object_and_its_rivals():
    group = group_of(*scene(("cup", "red", at(20)), ("cup", "blue", at(700))))
    texts = "the red cup", "the green cup", "the cup on the right"
    own = {group.targets[0]: [((), text) for text in texts]}
    [(kept, declined)] = heard.check(group, own, 0.8).values()
    assert [(e.text, [f.kind for f in e.facts]) for e in kept] == [(texts[0], ["class", "color"])]
    assert [own.reason for own in declined] == [
        'the speaker says "the green cup", which the box does not show',
        'the listener could take "the cup on the right" for object 1',
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("the dog", True),
        ("the red dog on the left", True),
        ("the dog that is large and muscular", False),
        ("the dog next to a fire engine", False),
        ("the dog on the right", False),
    ],
)
def test_no_word_of_a_models_own_phrase_goes_untested(text, kept):
    group = group_of(*scene(("dog", "red", at(20))))
    [(found, _)] = heard.check(group, {group.targets[0]: [((), text)]}, 0.8).values()
    assert [own.text for own in found] == [text] * kept


def test_the_model_is_spent_only_where_a_quick_fact_may_single_an_object_out():
    paints = "red", "red", "blue"
    scorer, regions = scene(*(("cup", paint, at(20 + 300 * n)) for n, paint in enumerate(paints)))
    assert "the blue cup" in said(scorer, regions)[2]
    assert scorer.engine.work["views"] == 1
    twins = scene(("cup", "red", at(20)), ("cup", "red", at(700)))
    assert "the cup on the left" in said(*twins)[0]
    assert not twins[0].engine.work
    assert "the red cup on the left" in said(*twins, by=(Aspect.COLOR, Aspect.LOCATION))[0]
    assert twins[0].engine.work["views"] == 2
