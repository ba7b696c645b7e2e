"""`ask` and `score` use what a server offers, and refuse what it cannot do exactly."""

import math

import pytest

from deixis import Deixis, ModelError

RED, BLUE = [40, 100, 240, 300], [320, 100, 520, 300]
TEXTS = "A red cup", "A blue cup"


@pytest.fixture
def photo(mock, cups):
    return Deixis("m", endpoint=mock.url).look("data/0.png")


def test_ask_shows_a_crop_and_does_not_call_it_guidance(run, mock, cups):
    result = run("ask", "data/0.png", "What?", "--box", "320,100,520,300", "--json", *mock.options)
    [answer] = result.json()
    assert [answer[own] for own in ("answer", "guided", "alpha")] == ["Blue.", False, 0]
    assert "cannot be guided" in result.err


def test_what_needs_the_vocabulary_is_refused(photo, mock):
    mock.likelihoods = mock.logprobs = True
    for call in (
        lambda: photo.ask("What?", RED, method="crg"),
        lambda: photo.score(TEXTS, RED, equation=3),
        lambda: photo.locate("red", [RED, BLUE], method="crg", equation=3),
    ):
        with pytest.raises(ModelError, match="whole vocabulary"):
            call()


def test_without_probabilities_a_score_is_the_models_rating(photo):
    scores = photo.score(TEXTS, BLUE)
    assert (scores.scores, scores.settings.by, scores.settings.alpha) == ([0.05, 0.9], "rating", 0)
    with pytest.raises(ModelError, match="prompt_logprobs"):
        photo.score(TEXTS, BLUE, method="crg")
    with pytest.raises(ModelError, match="prompt_logprobs"):
        photo.locate("red", [RED, BLUE], method="crg")


def test_with_probabilities_it_is_eq_2_on_yes(photo, mock):
    mock.logprobs = True
    scores = photo.score(TEXTS, RED, alpha=1)
    assert scores.settings.by == "yes"
    assert scores.scores[0] == pytest.approx(2 * math.log(0.99) - math.log(0.01))


def test_with_likelihoods_it_is_eq_2_on_the_caption(photo, mock):
    mock.likelihoods = True
    [fit] = photo.score("A red cup", RED, method="crop", alpha=1, reduce="sum").texts
    tokens = [(own.text, own.plain, own.masked) for own in fit.tokens]
    assert tokens == [(" A", -1, -1), (" red", -1, -9), (" cup", -1, -1), (".", -1, -1)]
    assert fit.score == -4 + 8
