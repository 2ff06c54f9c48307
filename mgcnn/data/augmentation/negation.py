"""The many ways in which English says no."""

import re
from random import Random

from mgcnn.data.augmentation.english import NEGATIVES, VERBS
from mgcnn.data.augmentation.rules import (
    WORD,
    Rule,
    alternatives,
    any_of,
    listing,
    rewrite,
    substitute,
    word_sets,
)

_CONTRACTED = {
    verb: f"{verb}n't" for verb in listing("is are was were has have had do does did would could should must")
} | {"will": "won't", "can": "can't"}
_AUXILIARY = rf"\b({'|'.join(_CONTRACTED)}|am|may|might|shall)\b(?!['’]| n[o'’]| never)"
_NOT_AFTER = "".join(
    rf"(?<!\b{word} )"
    for word in listing("the a an to of in is are was were be been has have had not never his her its their")
)
_PREFIXED = {
    "un": """
        able acceptable affected armed authorized available aware certain changed clear comfortable common
        confirmed constitutional employed equal expected fair familiar favorable finished fortunately
        friendly happy harmed healthy helpful important identified interesting known lawful like likely
        limited lock locked lucky married named natural necessary official paid pleasant popular reasonable
        related reliable safe satisfied stable successful successfully suitable sure true usual usually
        wanted willing block blocked install
        """,
    "in": """
        accurate active adequate appropriate capable complete consistent correct correctly dependent direct
        directly effective efficient eligible expensive formal frequently secure significant sufficient
        valid visible voluntary
        """,
    "im": "possible probable patient perfect polite proper properly practical mature moral",
    "il": "legal legally logical legitimate",
    "ir": "regular relevant responsible rational reversible",
    "dis": """
        agree agreed agrees agreement allow allowed appear appeared approve approved approval advantage
        connect connected continue continued honest like liked likes obey qualified satisfied similar trust
        """,
    "non": "profit fiction violent existent standard toxic stop",
    "de": "activate activated regulate stabilize",
    "mis": "understood understand used trust",
}


def is_negated(text: str) -> bool:
    return any(word in NEGATIVES or word.endswith(("n't", "n’t")) for word in WORD.findall(text.lower()))


def _contracted(found: re.Match[str], _: Random) -> str:
    return _CONTRACTED.get(found[0], f"{found[0]} not")


def _before_verb(bases: dict[str, str], before: str, *templates: str) -> Rule:
    """In a template, {0} is the verb as it was found and {1} is its base form."""
    return rewrite(
        rf"{before}\b({'|'.join(bases)})\b",
        lambda found, rng: rng.choice(templates).format(found[0], bases[found[0]]),
    )


_after_auxiliary = rewrite(
    _AUXILIARY, r"\1 not", r"\1 not", r"\1 not", _contracted, _contracted, r"\1 never", r"\1 no longer"
)
_with_do = any_of(
    _before_verb(
        {verb.past: verb.base for verb in VERBS.values()},
        _NOT_AFTER,
        *("did not {1}", "did not {1}", "didn't {1}", "never {0}", "failed to {1}", "refused to {1}"),
        *("could not {1}", "was unable to {1}"),
    ),
    _before_verb(
        {verb.third_person: verb.base for verb in VERBS.values()},
        _NOT_AFTER,
        *("does not {1}", "doesn't {1}", "never {0}", "fails to {1}", "no longer {0}", "rarely {0}"),
        "cannot {1}",
    ),
    _before_verb(
        {verb: verb for verb in VERBS},
        r"(?:(?<=\b[Ii] )|(?<=\b[Ww]e )|(?<=\b[Yy]ou )|(?<=\b[Tt]hey ))",
        *("do not {0}", "don't {0}", "never {0}", "cannot {0}", "can't {0}", "hardly {0}", "seldom {0}"),
    ),
)
_elsewhere = any_of(
    rewrite(r"\b(has|have|had|is|was|are|were|with) (?:an?|some) ", r"\1 no "),
    rewrite(r"\bwith\b(?! no)", "without"),
    rewrite(rf"\bto (?=(?:{'|'.join(VERBS)}|be)\b)", "not to ", "to not "),
    rewrite(r"(?<=\w['’])(s|m|re|ve|ll)(?= (?:an?|the|been|\w+ing)\b)", r"\1 not"),
    rewrite(r"^(?:The|An?|Some|All|Many|Most) ", "No ", "Not one ", "None of the ", "Neither "),
    rewrite(r"^(Is|Are|Was|Were|Do|Does|Did|Can|Should|Will)( \w+)\b(?! not)", r"\1\2 not"),
    rewrite(r"^(?=[A-Z].*\.$)", "It is not true that ", "It is false that ", "Nobody thinks that "),
    substitute(
        alternatives(
            word_sets(
                """
    someone/no one, somebody/nobody, everyone/nobody, everybody/no one, something/nothing,
    everything/nothing, somewhere/nowhere, everywhere/nowhere, always/never, often/never, ever/never,
    all of/none of, some of/none of, both/neither, either/neither, still/no longer, can/cannot,
    managed to/failed to, agreed to/refused to, yes/no
    """
            )
        )
    ),
)

added = any_of(_after_auxiliary, _after_auxiliary, _with_do, _with_do, _elsewhere)
removed = any_of(
    substitute({short: [verb] for verb, short in _CONTRACTED.items()} | {"cannot": ["can"]}),
    rewrite(r"(?<=\w) (?:not(?! only| just)|never|no longer)\b", ""),
    rewrite(r"\bno (?!longer|one|more|less|matter|doubt)(?=[a-z])", "", "some "),
    rewrite(r"\bwithout\b", "with"),
)
prefixed = substitute(
    alternatives((word, prefix + word) for prefix, words in _PREFIXED.items() for word in words.split())
)
contraction = substitute(
    alternatives(
        [(f"{verb} not", short) for verb, short in _CONTRACTED.items()]
        + word_sets(
            """
    cannot/can't, cannot/can not, i am/i'm, it is/it's, that is/that's, what is/what's, he is/he's,
    she is/she's, there is/there's, we are/we're, you are/you're, they are/they're, i will/i'll,
    we will/we'll, they will/they'll, i would/i'd, i have/i've, we have/we've, they have/they've
    """
        )
    )
)
