"""What a comment means for whose turn it is. Only English is understood; any other remark awaits an answer."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from cachetools import LRUCache

from bot.text.invocations import BARE, as_command, invocations_in
from bot.text.mentions import handles_in, without_asks
from bot.text.own_words import GAP, own_words

MOST_READ = 2000  # characters of a comment


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OF_THE_IDEA = r"\b(?:concept(?:ual)?|approach|idea|strong|weak)[ -]ack\b|\bcack\b"
_APPROVAL = _any_of(
    r"\b(?:re-?)?(?:ut|t|cr)?-?(?-i:ACK)\b|^(?:re-?)?(?:ut|t|cr)?ack\b",
    r"\blgtm\b|^/approve\b|(?<!\w)r(?:\+|=me\b)|\bship ?it\b|^(?:reviewed|acked)-by:|^approved\b",
    r"\blooks (?:good|great|fine)(?: to me| now|[.!, ]*$)|\b(?:good|ready|ok(?:ay)?) to (?:go|merge|land)\b",
)
_NOT_YET = _any_of(
    r"\b(?:not|cannot|before|until|would|will|happy to|needs?|cancel|another|without)\b|n't\b|'ll\b|'d\b"
)
_CONDITION = _any_of(
    r"\b(?:mod(?:ulo)?|apart from|aside from|other than|except|once|otherwise|provided|assuming|pending)\b",
    r"\bbut\b.{0,60}\b(?:please|you|needs?|should|must|fix\w*|add|address\w*|rebase|squash)\b",
    r"\b(?:after|with) (?:you|the|these|this|that|those|a|one|nits?|fixing|addressing)\b.{0,40}"
    r"\b(?:fix\w*|address\w*|resolved|chang\w+|nits?|rebase\w*|squash\w*)\b|\bif you\b",
)
_OPTIONAL = _any_of(
    r"\bnits?\b|\bnitpick|non-?blocking|not (?:a )?block|\boptional|feel free to|no need to|follow-?up",
    r"\bif you (?:\w+ ){0,2}(?:re-?)?(?:touch|push|want|like)\b",
)
_REQUEST = _any_of(
    r"\b(?:please|pls|mind)\b|\b(?:can|could|would|will) you\b",
    r"\b(?:you|we|this|it) (?:should|must|needs?|ha(?:ve|s) to)\b",
    r"\b(?:needs?|requires?) (?:a |to be )?(?:rebase|squash|test|fix|updat)",
    r"^rebase\b|\bconflicts?\b|\bI suggest\b|\bnack\b",
    r"\b(?:ci|tests?|build) (?:is |are )?(?:still )?(?:fail|broken|red)|^/lgtm cancel",
)
_NO_QUESTION = _any_of(
    _OF_THE_IDEA,
    r"^/[a-z]|^(?:thanks?|thank you|nice|great|cool|awesome|agreed?|\+1|ping|bump|sorry|makes sense|sounds good)\b",
    r"(?:\bwill|'ll|\bgoing to|\blet me) (?:\w+ ){0,3}?(?:review|look|take|test)\b|\bany (?:updates?|news|progress)\b",
)
_CRITICISM = _any_of(
    r"\b(?:should|shouldn't|suggest\w*|consider|instead|prefer|maybe|perhaps|better|improved?|how about|why not|nit)\b",
    r"\b(?:wrong|incorrect|breaks?|broken|fail(?:s|ed|ing|ure)|bug|missing|typo)\b",
    r"\b(?:concern\w*|regress\w+|does(?: not|n't) \w+)\b",
    r"^(?:add|remove|rename|use|fix|move|drop|update|don't|do not|split|squash|revert)\b",
)
_ENGLISH = _any_of(r"\b(?:the|is|to|it|this|that|of|and|for|with|I|a|an|see|has|was)\b")
_HANDING_BACK = _any_of(r"\b(?:done|fixed|ready|ptal|updated|addressed|rebased|pushed|another look|ping|review)\b|\?$")
_PROMISE = _any_of(
    r"(?:\bI will|\bI'll|^will|[,;] will|\bI'm going to|\bI plan to|\blet me|\bI need to) (?:\w+ ){0,2}?"
    r"(?:do|fix|change|update|address|add|remove|rebase|push|rework|rewrite|revise|split|look|investigate|try|work|make"
    r"|move|drop|squash|revert|check|get back|take)\b",
    r"^(?:I'm |I am |still )?(?:working on|investigating|looking into)\b|^on it\b",
)
_NOT_HERE = _any_of(r"\bif\b|\bfollow-?up\b|\b(?:separate|another|later|next|future) (?:pr|pull|change|patch)|\bonce\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_CACHED = 4096  # texts
_read_lately: LRUCache[int, bool] = LRUCache(_CACHED // 2)


class Meaning(Enum):
    APPROVES = auto()
    APPROVES_IF = auto()  # "apart from these nits"
    ASKS = auto()  # for a change, in so many words
    REMARKS = auto()  # a question or a doubt, which awaits an answer unless the change is approved
    INFORMS = auto()
    NOTHING = auto()  # thanks, a cc, or agreement with the idea alone


class Reply(Enum):
    PROMISES = auto()  # to do more to this change
    HANDS_BACK = auto()
    OTHER = auto()


class Remark(NamedTuple):
    meaning: Meaning
    addressed_to: str = ""  # the login that it starts with, in lower case


@lru_cache(maxsize=_CACHED)
def reviewers_remark(text: str) -> Remark:
    """Takes a text of up to MOST_READ characters."""
    sentences = _sentences(text)
    addressed = handles_in(sentences[0])[:1] if sentences and sentences[0].startswith("@") else []
    return Remark(_meaning(sentences, text), "".join(addressed).lower())


@lru_cache(maxsize=_CACHED)
def authors_reply(text: str) -> Reply:
    sentences = _sentences(text)
    if any(_PROMISE.search(each) and not _NOT_HERE.search(each) for each in sentences):
        return Reply.PROMISES
    return Reply.HANDS_BACK if not sentences or any(map(_HANDING_BACK.search, sentences)) else Reply.OTHER


@lru_cache(maxsize=_CACHED)
def is_for_usher(text: str, app_name: str) -> bool:
    """Whether it holds a command, and its other words neither approve nor ask anything. They are often an excuse."""
    if not (invocations := invocations_in(text, app_name)):
        return False
    if invocations[0].prefix == BARE:
        return True
    others = _sentences_of(line.text for line in own_words(text).lines if not as_command(line.text, app_name))
    is_verdict = _meaning(others, text) in (Meaning.APPROVES, Meaning.APPROVES_IF, Meaning.ASKS)
    return not (is_verdict or _has_question(others))


def _has_question(sentences: list[str]) -> bool:
    return any(each.endswith("?") and not _NO_QUESTION.search(each) for each in sentences)


def _meaning(sentences: list[str], text: str) -> Meaning:
    suggests_code = "```suggestion" in text
    is_optional = any(map(_OPTIONAL.search, sentences))
    for sentence in (re.sub(f"(?i){_OF_THE_IDEA}", "", each).strip() for each in sentences):
        if (found := _APPROVAL.search(sentence)) and not sentence.endswith("?") and "cancel" not in sentence:
            if _NOT_YET.search(sentence, 0, found.start()):
                continue
            return Meaning.APPROVES_IF if _CONDITION.search(sentence) else Meaning.APPROVES
    if not is_optional and (suggests_code or any(map(_REQUEST.search, sentences))):
        return Meaning.ASKS
    has_question = _has_question(sentences)
    is_chat = not (sentences or suggests_code) or any(map(_NO_QUESTION.search, sentences))
    if is_chat and not has_question:
        return Meaning.NOTHING
    is_critical = has_question or "```" in text or any(map(_CRITICISM.search, sentences))
    return Meaning.REMARKS if is_critical or not any(map(_ENGLISH.search, sentences)) else Meaning.INFORMS


def _sentences(text: str) -> list[str]:
    """The writer's own sentences, without web addresses and without those parts that ask for a reviewer."""
    return _sentences_of(line.text for line in own_words(text).lines)


def _sentences_of(own_lines: Iterable[str]) -> list[str]:
    own = (without_asks(re.sub(r"https?://\S+", "", line)) for line in own_lines)
    lines = (line.replace(GAP, " ").replace("’", "'") for line in own)
    return [sentence for line in lines for sentence in _SENTENCE_END.split(line.strip()) if re.search(r"\w", sentence)]


def new_among(texts: Iterable[str]) -> list[str]:
    """Those that are not in the caches above, and so will take time. From now on they count as read."""
    new = [text for text in texts if not _read_lately.get(hash(text))]
    _read_lately.update(dict.fromkeys(map(hash, new), True))
    return new
