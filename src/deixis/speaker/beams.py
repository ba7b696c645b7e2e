"""The baseline of the aspect paper's appendix A.6: the best beams of one prompt, with no aspect."""

from deixis.core.errors import Refusal
from deixis.core.regions import Region
from deixis.facts.visibility import TOO_SMALL, is_visible
from deixis.language.tagger import aspects_of
from deixis.models.protocol import Decoding, Turn
from deixis.speaker.group import Group
from deixis.speaker.heard import Said
from deixis.speaker.wording import as_phrase

_DECODING = Decoding(max_tokens=16, stop=".,\n")


def said(group: Group, width: int) -> dict[Region, Said]:
    turn = Turn(f"Describe the {group.noun} in one short sentence.", f"The {group.noun}")

    def of(target: Region) -> Said:
        if not is_visible(target):
            return [((), TOO_SMALL)]
        [crop] = group.table.signals.views([group.members.index(target)])
        beams = group.scorer.rough.engine.beams(crop, turn, width, _DECODING)
        texts = filter(None, (as_phrase(group.noun, words) for words, _ in beams))
        found: Said = [(aspects_of(text), text) for text in texts]
        return found or [((), Refusal("no beam ended in a short phrase"))]

    return {target: of(target) for target in group.targets}
