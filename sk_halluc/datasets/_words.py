"""An endless stream of English-looking words that covers every printable ASCII character."""

import itertools
import string
from collections.abc import Iterator

import numpy as np

_COMMON = "the of and to in a is that for it with as was on be by at this from or"
_OTHER = """
about above across after again against almost along always among answer apple around autumn average away
back basket because before begin behind below between bicycle black bread bridge bright bring brown build
camera candle carry castle centre change child circle city clear clock cloud coffee colour corner country
daily dark deep detail different distance doctor door dozen dream during early earth eight engine enjoy
enough equal evening every exact example explain family far field figure finger first flight floor flower
follow forest forward freeze friend garden give glass great green group half happy harbour heavy high
history horizon house hundred idea image inch island jacket join journey judge jump just keep key kitchen
know ladder language large later learn letter light little long machine major many market measure middle
might minute mixture money morning mountain music narrow near never next night north number object ocean
office often open orange other oxygen paper people picture place plain point power public puzzle quarter
question quick quiet rain reach record river road round school second seven shadow should signal silver
simple six size small sound south square station stone street strong summer system table their thousand
through today together town travel twelve under until upon useful valley value very village voice walk
water weather week west where which while white window winter without wood world write year yellow young
zero zone
"""


def generated_words(rng: np.random.RandomState) -> Iterator[str]:
    common, other = _COMMON.split(), _OTHER.split()
    # Dealt from a shuffled deck, so that no rare glyph is left to chance.
    glyphs = itertools.cycle(rng.permutation(list(string.ascii_letters + string.digits + string.punctuation)))
    while True:
        for position in range(length := rng.randint(5, 14)):
            vocabulary = common if rng.rand() < 0.35 else other
            word, draw = vocabulary[rng.randint(len(vocabulary))], rng.rand()
            if draw < 0.06:
                word = "".join(itertools.islice(glyphs, rng.randint(2, 7)))
            elif draw < 0.11:
                word = str(rng.randint(10 ** rng.randint(1, 5)))
            elif draw < 0.14:
                word = word.upper()
            elif draw < 0.2 or position == 0:
                word = word.capitalize()
            if position == length - 1:
                word += "....?!"[rng.randint(6)]
            elif rng.rand() < 0.08:
                word += ",,,,;:"[rng.randint(6)]
            yield word
