"""A little English grammar: enough to tell the language, and to find and inflect common verbs."""

import re
from typing import NamedTuple

from mgcnn.data.augmentation.rules import listing, word_sets

NEGATIVES = listing("not no never none nor neither nobody nothing nowhere without cannot non")
FUNCTION_WORDS = NEGATIVES + listing("""
    about after also because been being both could does during each even from have here into just many might
    more most much must only onto other over please really said shall should some still such than that their
    them then there these they this those through upon very were what when where which while whom whose will
    with within would your
    """)
# Common in English, and not in other languages, as "was", "is", "a", "to" or "had" by themselves are.
_TELLTALE = re.compile(
    r"\b(the|and|that|with|this|from|has|are|were|been|not|but|they|their|there|his|she|its?|your?|my|our|what"
    r"|which|who|when|where|why|how|would|could|should|can|does|did|if|about|said|than|into|\w+n't|i'm"
    r"|(is|was|of|for|on|in|at|have|had) an?|(is|was|am) \w+(ing|ed)|i (am|have|need|want|was))\b"
)
_WORDS_A_TELLTALE = 15


def is_english(text: str) -> bool:
    return len(_TELLTALE.findall(text.lower())) >= max(1, len(text.split()) // _WORDS_A_TELLTALE)


class Verb(NamedTuple):
    base: str
    third_person: str
    past: str


_IRREGULAR = """
    become/became, begin/began, break/broke, bring/brought, build/built, buy/bought, catch/caught,
    choose/chose, come/came, drive/drove, eat/ate, fall/fell, feel/felt, fight/fought, find/found, fly/flew,
    forget/forgot, get/got, give/gave, go/went, grow/grew, hear/heard, hold/held, keep/kept, know/knew,
    lead/led, leave/left, lend/lent, lose/lost, make/made, mean/meant, meet/met, pay/paid, rise/rose,
    run/ran, say/said, see/saw, seek/sought, sell/sold, send/sent, sing/sang, sit/sat, sleep/slept,
    speak/spoke, spend/spent, stand/stood, take/took, teach/taught, tell/told, think/thought,
    understand/understood, wear/wore, win/won, write/wrote, admit/admitted, drop/dropped, occur/occurred,
    plan/planned, stop/stopped, prefer/preferred
    """
_REGULAR = """
    accept accuse add affect agree allow announce appear apply approve argue arrive ask attend believe
    belong call carry cause change charge claim close complete confirm consider contain continue cover
    create decide decrease deliver deny depend describe develop die earn end enjoy enter exist expect
    explain fail finish follow gain happen hate help identify improve include increase involve join kill
    launch learn like live look love marry mention move need offer open operate order own pass perform play
    prevent produce provide publish raise reach receive recommend reduce refuse release remain remove report
    require return seem serve show sign start stay succeed suffer suggest support survive talk try turn use
    visit vote walk want watch work
    """


def inflected(base: str, past: str | None = None) -> Verb:
    stem = base[:-1] + "i" if base.endswith("y") and base[-2] not in "aeiou" else base
    third_person = stem + ("es" if stem.endswith(("i", "o", "s", "x", "ch", "sh")) else "s")
    return Verb(base, third_person, past or stem.removesuffix("e") + "ed")


VERBS = {forms[0]: inflected(*forms) for forms in word_sets(_IRREGULAR) + [[v] for v in _REGULAR.split()]}


def with_inflections(verb_sets: list[list[str]]) -> list[list[str]]:
    """Each set of verbs in the base form, in the third person and in the past."""
    return [
        list(forms)
        for verbs in verb_sets
        for forms in zip(*(VERBS.get(verb) or inflected(verb) for verb in verbs), strict=True)
    ]
