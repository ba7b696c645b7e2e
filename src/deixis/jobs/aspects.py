"""Tagging expressions with the aspects that they use."""

from collections.abc import Sequence

from deixis.core.aspects import Aspects
from deixis.language.tagger import aspects_of, names_the_fruit


def tagged(texts: Sequence[str], model: str | None, device: str | None) -> list[Aspects]:
    """By keywords, or by the classifier if one is named and the text is one for it."""
    found = {text: aspects_of(text) for text in dict.fromkeys(texts)}
    if model:
        from deixis.models.trained.classifier import Classifier

        classifier = Classifier.load(model, device)
        bare = (text for text, own in found.items() if not own and not names_the_fruit(text))
        rest = [*(found if classifier.tags_all else bare)]
        found |= zip(rest, classifier.aspects(rest), strict=True)
    return [found[text] for text in texts]
