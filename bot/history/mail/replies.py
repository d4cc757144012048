"""Reading a reply: which words are the sender's own, and whether they approve, apply or review the patch."""

import re
from collections.abc import Collection

_END_OF_REPLY = re.compile(r"\n(?:-- ?\n|_{20,}\n|-{3,} ?Original Message ?-{3,}|To unsubscribe\b|From: .*\nSent: )")
_QUOTE = re.compile(r"\n(?:[ \t]*[>|].*(?:\n>.*)*|[A-Za-z]{1,10}> .*)")
_HTML_LEFTOVER = re.compile(r"<mailto:[^<>\s]*>")
# Only this many characters of the sender's own text are read. Reading more changes no verdict.
_LONGEST_REPLY = 20_000

# The patterns from here on are for text in lower case.
_ATTRIBUTION = re.compile(r"^on .*\d:\d\d|(?:wrote|writes|said|schrieb.{0,80}|écrit|写道|寫道) ?[:：]$")
_COURTESY = re.compile(
    r"^\W{0,4}(?:(?:hi|hello|hey|dear|(?:many )?thanks?|cheers|(?:best|kind)? ?regards|sent from)\b[^.,!?]{0,40}"
    r"|(?:\w+ )?ping\b.*|any (?:updates?|news|progress|comments)\b.*|(?:\+|adding |cc\b).{0,80}$|[\w-]+-by:.*)"
)
_CORRECTION = re.compile(r"s/.+/|\^[~^]|(?:nit|typo|ditto|same here|nac?k|why)\b")
_WORD = re.compile(r"\w{2,}")
_QUOTED_CODE = re.compile(r"\n> ?\+")
_FEWEST_WORDS, _FEWEST_WORDS_ON_CODE = 5, 3

_WRAP = re.compile(r"\n(?<=[\w,]\n)(?=[a-z])")
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]?")
_APPROVAL = re.compile(
    r"(?:(?:otherwise|yes|thanks|then|so|still|also|this|that|it|these|the|both|all|patch(?:es)?|series|rest|is|are|'s)"
    r"\b[, ]*){0,6}(?:ok(?:ay)?|fine|approved|ack(?:ed)?)"
    r"(?: *[.!]?$|,? (?:for|with|once|if|after|to (?:commit|push|apply|install)|thanks|by me)\b)|\+1\b"
)
_PRAISE = re.compile(r"lgtm\b|(?:looks?|sounds) (?:good|fine|ok|reasonable)\b|good to go\b")
_APPLIED = re.compile(
    r"(?:.{1,60}? and )??"
    r"(?:(?:thanks|thank you|ok|now|i|have|'ve|this|patch(?:es)?|series|all|both|is|has|been)\b[, ]*){0,5}"
    r"(?:(?:applied|pushed|committed|merged|queued|installed)(?: (?:this|it|these|the patch|the series))?"
    r"(?: *[.!,]| *$| (?:to|for|in|into|as|with|via|up|now|thanks)\b)"
    r"|added (?:this |it |the series )?to \S*(?:next|devel|tree|queue|branch))"
)
_APPLYING_WORD = re.compile(r"applied|pushed|committed|merged|queued|installed|added")
_NEGATION_OR_QUESTION = re.compile(r"\b(?:not|never|no longer|cannot)\b|n['’]t\b|\?$")
_CONDITION = re.compile(r"\b(?:if|when|once|until|will|would|should|could|can|be|get)\b")

_WHOLE_SERIES = re.compile(
    r"\b(?:for|to) (?:the |this )?(?:whole |entire |full )?(?:series|patch ?set)\b|\bfor all (?:the )?patches"
    r"|\b(?:whole|entire|the) series (?:is|looks)\b"
)
_LISTED_PART = re.compile(r"^\[(\d{1,4})/\d{1,4}\] ", re.MULTILINE)  # as b4 lists what it applied
_RANGE = re.compile(r"\b(?:patches|applies to) #?(\d{1,3}) ?(?:-|to|through|\.\.) ?#?(\d{1,3})\b")


def unquoted_text(text: str) -> str:
    """The sender's own text, without quotations, the signature and the list's footer."""
    unquoted = _HTML_LEFTOVER.sub("", _QUOTE.sub("\n", "\n" + text))
    return _END_OF_REPLY.split(unquoted, maxsplit=1)[0][:_LONGEST_REPLY]


def approves(words: str) -> bool:
    return any(
        (_APPROVAL.match(each) or _PRAISE.search(each)) and not _NEGATION_OR_QUESTION.search(each)
        for each in _sentences(words)
    )


def says_applied(words: str) -> bool:
    if not _APPLYING_WORD.search(words.lower()):
        return False
    claims = filter(None, map(_APPLIED.match, _sentences(words)))
    return any(not (_NEGATION_OR_QUESTION.search(claim.string) or _CONDITION.search(claim[0])) for claim in claims)


def is_substantive(words: str, whole_text: str) -> bool:
    """Whether a reply is more than a greeting, thanks, a ping or a trailer."""
    needed = _FEWEST_WORDS_ON_CODE if _QUOTED_CODE.search(whole_text) else _FEWEST_WORDS
    for line in map(str.strip, words.lower().split("\n")):
        if line and not _ATTRIBUTION.search(line):
            count = len(_WORD.findall(_COURTESY.sub("", line)))
            # A line of one or two words does not count, because it is most often the sender's name.
            needed -= count if count > 2 else 0
            if needed <= 0 or _CORRECTION.match(line):
                return True
    return False


def approved_parts(words: str) -> Collection[int]:
    """The numbers of the patches in a series that an approval says it covers. Empty if it does not say."""
    if listed := _LISTED_PART.findall(words):
        return frozenset(map(int, listed))
    if span := _RANGE.search(words.lower()):
        return range(int(span[1]), int(span[2]) + 1)
    return range(10_000) if _WHOLE_SERIES.search(words.lower()) else ()


def _sentences(words: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(_WRAP.sub(" ", words).lower())]
