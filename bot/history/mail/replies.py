"""Reading a reply: which words are the sender's own, and whether they approve, apply or review the patch."""

import re

_END_OF_OWN_WORDS = re.compile(
    r"\n(?:-- ?\n|_{20,}\n|-{3,} ?Original Message ?-{3,}|To unsubscribe\b|From: .*\nSent: )"
)
_QUOTE = re.compile(r"\n[ \t]*(?:[>|]|[A-Za-z]{1,10}> ).*")
_HTML_LEFTOVER = re.compile(r"<mailto:[^<>\s]*>")
_ATTRIBUTION = re.compile(
    r"^(?:On .{0,200}\n)?.{0,300}(?:wrote|writes|said|schrieb.{0,80}|écrit|写道|寫道) ?[:：] *$", re.M
)
_COURTESY = re.compile(
    r"^\W{0,4}(?:(?:hi|hello|hey|dear|(?:many )?thanks?|cheers|(?:best|kind)? ?regards|sent from)\b[^.,!?\n]{0,40}[.,!]?"
    r"|(?:\w+ )?ping\b.*|any (?:updates?|news|progress|comments)\b.*|(?:\+|adding |cc\b).{0,80}$|[\w-]+-by:.*)",
    re.IGNORECASE | re.MULTILINE,
)
_CORRECTION = re.compile(r"^\s{0,9}(?:s/.+/|\^\^|nit\b|typo\b|ditto\b|same here\b|nac?k\b|why\b)", re.I | re.M)
_WORD = re.compile(r"\w{2,}")
_FEWEST_WORDS = 5

_SENTENCE = re.compile(r"[^.!?\n]+[.!?]?")
_APPROVAL = re.compile(
    r"^(?:(?:otherwise|yes|thanks|then|so|still|also|this|that|it|these|the|both|all|patch(?:es)?|series|rest|is|are|'s)"
    r"\b[, ]*){0,6}(?:ok(?:ay)?|fine|approved|ack(?:ed)?)"
    r"(?: *[.!]?$|,? (?:for|with|once|if|after|to (?:commit|push|apply|install)|thanks|by me)\b)"
    r"|\blgtm\b|\blooks (?:good|fine|ok)\b|\bgood to go\b|^\+1\b",
    re.IGNORECASE,
)
_APPLIED = re.compile(
    r"^(?:(?:thanks|thank you|ok|now|i|have|'ve|this|patch(?:es)?|series|all|both|is|has|been|and)\b[, ]*){0,6}"
    r"(?:(?:applied|pushed|committed|merged|queued|installed)\b(?: (?:this|it|these|the (?:patch|series)))?"
    r"(?: *[.!,]| *$| (?:to|for|in|into|as|with|via|up|now|thanks)\b)|added to \S*(?:next|tree|queue))",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:not|never|no longer|cannot)\b|n't\b|\?$", re.IGNORECASE)

_WHOLE_SERIES = re.compile(
    r"\b(?:for|to) (?:the |this )?(?:whole |entire |full )?(?:series|patch ?set)\b|\bfor all (?:the )?patches", re.I
)
_RANGE = re.compile(r"\b(?:patches|applies to) #?(\d{1,3}) ?(?:-|to|through|\.\.) ?#?(\d{1,3})\b", re.IGNORECASE)
_LONGEST_REPLY = 20_000  # of the sender's own characters; more changes no verdict


def own_words(text: str) -> str:
    """Without quotations, their attribution, the signature and the list's footer."""
    unquoted = _HTML_LEFTOVER.sub("", _QUOTE.sub("\n", "\n" + text))
    return _END_OF_OWN_WORDS.split(unquoted, maxsplit=1)[0][:_LONGEST_REPLY]


def approves(words: str) -> bool:
    return _says(_APPROVAL, words)


def says_applied(words: str) -> bool:
    return _says(_APPLIED, words)


def is_substantive(words: str) -> bool:
    """More than a greeting, thanks, a ping or a trailer."""
    rest = _COURTESY.sub("", _ATTRIBUTION.sub("", words[:2000]))
    # A line of a word or two is most often the sender's name.
    counts = (len(_WORD.findall(line)) for line in rest.split("\n"))
    return sum(count for count in counts if count > 2) >= _FEWEST_WORDS or bool(_CORRECTION.search(rest))


def parts_meant(words: str) -> range | None:
    """The parts of a series that an approval says it covers."""
    if span := _RANGE.search(words):
        return range(int(span[1]), int(span[2]) + 1)
    return range(10_000) if _WHOLE_SERIES.search(words) else None


def _says(claim: re.Pattern[str], words: str) -> bool:
    sentences = map(str.strip, _SENTENCE.findall(words))
    return any(claim.search(sentence) and not _NEGATION.search(sentence) for sentence in sentences)
