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
    r"\b(?:rs)?lgtm\b|^/approve\b|(?<!\w)r(?:\+|=me\b)|\bship ?it\b|^(?:reviewed|acked)-by:|^approved\b",
    r"^@?bors (?:merge|d[+=]|delegate|r=)",
    r"\blooks (?:good|great|fine)(?: to me| now|[.!, ]*$)|\b(?:good|ready|ok(?:ay)?) to (?:go|merge|land)\b",
)
_NOT_YET = _any_of(
    r"\b(?:not|cannot|before|until|would|will|happy to|needs?|cancel|another|without)\b|n't\b|'ll\b|'d\b",
    r"\b(?:parts?|portion|side|half)\W+$",  # approves one part, and the rest is still to be reviewed
)
# The checks have a blocker of their own, so these words ask nothing more of the author.
_ONCE_IT_IS_GREEN = (
    r"\b(?:once|if|when|after|assuming|provided|pending|mod(?:ulo)?) (?:the |all )?(?:green )?(?:ci|tests|checks|build)"
    r"(?:(?: is| are| goes)? (?:green|happy|pass\w*)|\W*$)"
)
_NO_VERDICT = _any_of(_OF_THE_IDEA, _ONCE_IT_IS_GREEN)
_NOT_THE_AUTHORS_FAULT = r"\b(?:unrelated|not related|flak\w+|spurious|not (?:my|your|caused by))\b"
_EXCUSE = _any_of(
    rf"^(?=.*\b(?:ci|checks?|tests?|build|fail\w*|errors?)\b)(?!.*\b(?:please|you)\b).*{_NOT_THE_AUTHORS_FAULT}"
)
_FOR_A_ROBOT = _any_of(r"^[/!](?!ready\b|cc\b|assign\b)[a-z]|^r\?|^@\w*(?:bot|bors)\b(?! (?:ready|review)\b)")
_THANKS = _any_of(
    r"^(?:many )?(?:thanks|thank you|thx)(?: a lot| so much| again)?(?: for [\w ]{1,40})?(?:,? @\S+)?\W*$"
)
_NOT_DONE = _any_of(
    r"\bnot (?:yet )?(?:done|ready|finished)\b|^wip\b|\b(?:don't|do not) review\b",
    r"\bI(?:'m| am|'ll be| will be) (?:away|on (?:holiday|vacation|leave))\b",
)
_CONDITION = _any_of(
    r"\b(?:mod(?:ulo)?|apart from|aside from|other than|except|once|otherwise|provided|assuming|pending)\b",
    r"\bbut\b.{0,60}\b(?:please|you|needs?|should|must|fix\w*|add|address\w*|rebase|squash)\b",
    r"\b(?:after|with) (?:you|the|these|this|that|those|a|one|nits?|fixing|addressing)\b.{0,40}"
    r"\b(?:fix\w*|address\w*|resolved|chang\w+|nits?|rebase\w*|squash\w*)\b|\bif you\b",
)
_BUT_FIRST = _any_of(
    r"\b(?:needs?|requires?|please) (?:a |to be )?(?:rebase|squash)",
    r"^(?:please|(?:can|could|would) you(?: please| also)*) (?:fix|add|address|update|remove|resolve|squash|rebase)\b",
    r"^(?:but|however)\b.{0,60}\b(?:please|needs?|must)\b|\bbefore (?:merg|we merge|I merge|this (?:is|can be) merged)",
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
    r"\b(?:ci|tests?|build) (?:is |are )?(?:still )?(?:fail|broken|red)",
)
_WITHDRAWAL = _any_of(
    r"^/(?:lgtm|approve) cancel\b|^/remove-(?:lgtm|approve)\b|(?<!\w)r-(?:\s|$)|\bun-?(?:ack|approv\w+|lgtm)\b",
    r"\b(?:tak\w+ back|withdraw\w*|retract\w*|revok\w+|rescind\w*) (?:\w+ ){0,2}(?:approval|ack|lgtm|\+1)",
)
_ANOTHER_REVIEW = _any_of(
    r"\b(?:second|2nd|another|additional|one more|further) (?:\w+ )?"
    r"(?:review(?:er)?|opinion|approv(?:al|er)|ack|lgtm|maintainer|(?:pair|set) of eyes)\b",
    r"\b(?:someone|somebody) (?:else|who|with|more)\b.{0,50}\b(?:review|look|approve|check|sign)",
)
_WISH = _any_of(r"\b(?:needs?|wants?|like|prefer|should|wait\w*|get|good|nice|great|could use|deserves?|require[sd])\b")
_NO_WISH = _any_of(r"\b(?:no|not|without|I(?:'ll| will))\b|n't\b")
_TO_OTHERS = _any_of(
    r"\b(?:any|some)(?:one|body)\b.*\?$|\b(?:others|other (?:reviewers|maintainers|people))\b.{0,30}\b(?:think|say)",
    r"^(?:rfm|ready (?:for|to) merge|merge)\?$|\bmore (?:reviews?|reviewers|acks)\b",
    r"\bneeds? (?:an? )?(?:ack|approval|review|sign-?off) (?:from|by)\b",
)
_NO_QUESTION = _any_of(
    _OF_THE_IDEA,
    r"^(?:(?:good|ok|okay|ah|oh|I see|right|got it|understood|indeed|sure|true)\W*)+$",
    _FOR_A_ROBOT.pattern,
    r"^/[a-z]|^(?:thanks?|thank you|nice|great|cool|awesome|agreed?|\+1|ping|bump|sorry|makes sense|sounds good)\b",
    r"(?:\bwill|'ll|\bgoing to|\blet me) (?:\w+ ){0,3}?(?:review|look|take|test)\b|\bany (?:updates?|news|progress)\b",
    r"\b(?:never ?mind|nvm|fair enough|you're right|ignore (?:me|my))\b",
)
_PROPOSAL = _any_of(
    r"\b(?:should|shouldn't|suggest\w*|consider|instead|prefer|maybe|perhaps|better|improved?|how about|why not|nit)\b",
    r"\b(?:typo|does(?: not|n't) \w+)\b",
    r"^(?:add|remove|rename|use|fix|move|drop|update|don't|do not|split|squash|revert)\b",
)
_FAULT = _any_of(
    r"\b(?:wrong|incorrect|breaks?|broken|fail(?:s|ed|ing|ure)|bug|missing|concern\w*|regress\w+)\b",
    r"\b(?:crash\w*|segfault\w*|hangs?|still (?:get|got|see|saw|happen|occur|reproduc)\w*)\b",
    r"\bdoes(?: not|n't) (?:seem to )?(?:work|fix|help|build|compile)\b",
)
_ENGLISH = _any_of(r"\b(?:the|is|to|it|this|that|of|and|for|with|I|a|an|see|has|was)\b")
_HANDING_BACK = _any_of(r"\b(?:done|fixed|ready|ptal|updated|addressed|rebased|pushed|another look|ping|review)\b|\?$")
_PROMISE = _any_of(
    r"(?:\bI will|\bI'll|^will|[,;] will|\bI'm going to|\bI plan to|\blet me|\bI need to) (?:\w+ ){0,2}?"
    r"(?:do|fix|change|update|address|add|remove|rebase|push|rework|rewrite|revise|split|look|investigate|try|work|make"
    r"|move|drop|squash|revert|check|get back|take)\b",
    r"^(?:I'm |I am |still )?(?:working on|investigating|looking into)\b|^on it\b",
)
_CALL_FOR_HELP = _any_of(
    _NOT_THE_AUTHORS_FAULT,
    r"\bre-?(?:run|trigger|start)\b",
    r"\b(?:need|appreciate|use|any|some|please) (?:\w+ )?help\b|\bhelp (?:me|with|please)\b|\bno idea\b|\bI'm stuck\b",
    r"\b(?:not sure|don't (?:know|understand)|can't (?:tell|see|figure out|work out)) (?:why|how|what)\b",
    r"\b(?:ci|checks?|tests?|build|fail\w*|errors?|conflicts?|rebase|ideas?)\b.*\?$",
)
_NOT_HERE = _any_of(r"\bif\b|\bfollow-?up\b|\b(?:separate|another|later|next|future) (?:pr|pull|change|patch)|\bonce\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_CACHED = 4096  # texts
_read_lately: LRUCache[int, bool] = LRUCache(_CACHED // 2)


class Meaning(Enum):
    APPROVES = auto()
    APPROVES_IF = auto()  # "apart from these nits"
    WITHDRAWS = auto()  # their own approval
    OBJECTS = auto()  # by a formal request for changes
    ASKS = auto()  # explicitly, for a change
    DOUBTS = auto()  # a question, or a fault
    PROPOSES = auto()  # another way, which awaits an answer unless its writer has approved
    SUGGESTS = auto()  # something optional, which awaits an answer only while approvals are missing
    INFORMS = auto()
    NOTHING = auto()  # thanks, a cc, or agreement with the idea alone

    @property
    def approves(self) -> bool:
        return self in (Meaning.APPROVES, Meaning.APPROVES_IF)


class Reply(Enum):
    PROMISES = auto()  # to do more to this change
    HANDS_BACK = auto()
    OTHER = auto()
    NONE = auto()  # only thanks or a command, or word that the work is not done


class Reading(NamedTuple):
    """What a reviewer's comment or review says."""

    meaning: Meaning
    addressed_to: tuple[str, ...] = ()  # the logins that it speaks to, in lower case
    wants_another_review: bool = False


def reviewers_remark(text: str, kind: str = "") -> Reading:
    """What a reviewer's comment or review means. `kind` is that of a `Remark` in bot/github/nodes.py."""
    reading = _read(text := text[:MOST_READ].strip())
    meaning = reading.meaning
    if kind in ("RESOLVED", "DISMISSED"):
        return Reading(Meaning.NOTHING)
    if kind == "CHANGES_REQUESTED":
        return Reading(Meaning.OBJECTS)
    if kind in ("APPROVED", "OUTDATED"):
        meaning = meaning if meaning is Meaning.APPROVES_IF else Meaning.APPROVES
    elif kind == "INLINE" and meaning.approves:  # an inline LGTM approves only that line
        meaning = Meaning.ASKS if meaning is Meaning.APPROVES_IF else Meaning.NOTHING
    # A remark that is part of a review, unlike an ordinary comment, counts at least as a suggestion.
    elif kind and (meaning is Meaning.INFORMS or not text):
        meaning = Meaning.SUGGESTS
    return reading._replace(meaning=meaning)


@lru_cache(maxsize=_CACHED)
def _read(text: str) -> Reading:
    """Reads a reviewer's text, whatever kind of remark it is in.

    A sentence that calls on other reviewers asks nothing of the author, so only an approval in it counts.
    """
    sentences = _sentences(text)
    calls = [each for each in sentences if _wants_another_review(each) or _TO_OTHERS.search(each)]
    meaning = _meaning([each for each in sentences if each not in calls and not _EXCUSE.search(each)], text)
    if calls and not meaning.approves and _meaning(calls, "").approves:
        meaning = Meaning.APPROVES
    return Reading(meaning, _addressed_in(sentences), any(map(_wants_another_review, calls)))


def _wants_another_review(sentence: str) -> bool:
    return bool(_ANOTHER_REVIEW.search(sentence) and _WISH.search(sentence) and not _NO_WISH.search(sentence))


def _addressed_in(sentences: list[str]) -> tuple[str, ...]:
    """The logins that a remark addresses.

    They are those in its first sentence if that starts with a mention. Otherwise they are those in its questions,
    provided that every question mentions someone.
    """
    if sentences and sentences[0].startswith("@"):
        return tuple(login.lower() for login in handles_in(sentences[0]))
    questions = [each for each in sentences if each.endswith("?")]
    if all("@" in each for each in questions):
        return tuple(login.lower() for each in questions for login in handles_in(each))
    return ()


def quotes(reply: str, text: str) -> bool:
    """Whether a reply starts by quoting that text."""
    first = reply[:MOST_READ].lstrip().partition("\n")[0]
    return first.startswith(">") and len(quoted := first.strip("> \r")) > 10 and quoted in text[:MOST_READ]


@lru_cache(maxsize=_CACHED)
def asks_for_help(text: str) -> bool:
    """Whether an author says that they cannot mend a check or a conflict, or that it is not theirs to mend."""
    return any(map(_CALL_FOR_HELP.search, _sentences(text)))


@lru_cache(maxsize=_CACHED)
def excuses_a_failure(text: str) -> bool:
    """Whether a reviewer says that a failing check is not the author's to mend."""
    return any(map(_EXCUSE.search, _sentences(text)))


@lru_cache(maxsize=_CACHED)
def authors_reply(text: str) -> Reply:
    sentences = _sentences(text)
    if any(_PROMISE.search(each) and not _NOT_HERE.search(each) for each in sentences):
        return Reply.PROMISES
    if any(map(_NOT_DONE.search, sentences)):
        return Reply.NONE
    answers = [each for each in sentences if not (_FOR_A_ROBOT.search(each) or _THANKS.search(each))]
    if not sentences or any(map(_HANDING_BACK.search, answers)):
        return Reply.HANDS_BACK
    return Reply.OTHER if answers else Reply.NONE


@lru_cache(maxsize=_CACHED)
def is_for_usher(text: str, app_name: str) -> bool:
    """Whether a comment is meant only for Usher: it holds a command, and its other words give no verdict or question.

    Those other words are often just an excuse that goes with the command.
    """
    if not (invocations := invocations_in(text, app_name)):
        return False
    if invocations[0].prefix == BARE:
        return True
    others = _sentences_of(line.text for line in own_words(text).lines if not as_command(line.text, app_name))
    is_verdict = _meaning(others, text) in (Meaning.APPROVES, Meaning.APPROVES_IF, Meaning.WITHDRAWS, Meaning.ASKS)
    return not (is_verdict or _has_question(others))


def _has_question(sentences: list[str]) -> bool:
    return any(each.endswith("?") and not _NO_QUESTION.search(each) for each in sentences)


def _meaning(sentences: list[str], text: str) -> Meaning:
    suggests_code = "```suggestion" in text
    is_optional = any(map(_OPTIONAL.search, sentences))
    if any(map(_WITHDRAWAL.search, sentences)):
        return Meaning.WITHDRAWS
    if approval := _approval_in(sentences, is_optional=is_optional):
        return approval
    if not is_optional and (suggests_code or any(map(_REQUEST.search, sentences))):
        return Meaning.ASKS
    has_question = _has_question(sentences)
    is_chat = not (sentences or suggests_code) or any(map(_NO_QUESTION.search, sentences))
    if is_chat and not has_question:
        return Meaning.NOTHING
    if has_question or any(map(_FAULT.search, sentences)):
        return Meaning.SUGGESTS if is_optional else Meaning.DOUBTS
    if _may_propose_something(sentences, text):
        return Meaning.SUGGESTS if is_optional else Meaning.PROPOSES
    return Meaning.INFORMS


def _approval_in(sentences: list[str], *, is_optional: bool) -> Meaning | None:
    """APPROVES or APPROVES_IF, if a sentence approves. With `is_optional`, a later request sets no condition."""
    for place, sentence in enumerate(_NO_VERDICT.sub("", each).strip() for each in sentences):
        found = _APPROVAL.search(sentence)
        if found and not sentence.endswith("?") and not _NOT_YET.search(sentence, 0, found.start()):
            is_followed_by_a_request = not is_optional and any(map(_BUT_FIRST.search, sentences[place + 1 :]))
            return Meaning.APPROVES_IF if _CONDITION.search(sentence) or is_followed_by_a_request else Meaning.APPROVES
    return None


def _may_propose_something(sentences: list[str], text: str) -> bool:
    """Whether a remark holds a block of code or the words of a proposal, or is in a language that Usher cannot read."""
    return "```" in text or any(map(_PROPOSAL.search, sentences)) or _is_in_another_language(" ".join(sentences))


def _is_in_another_language(words: str) -> bool:
    """Whether the words seem not to be English. One or two ASCII words, such as `CI:`, are too few to judge by."""
    return not _ENGLISH.search(words) and not (words.isascii() and len(words.split()) <= 2)


def _sentences(text: str) -> list[str]:
    """The writer's own sentences, without web addresses and without those parts that ask for a reviewer."""
    return _sentences_of(line.text for line in own_words(text).lines)


def _sentences_of(own_lines: Iterable[str]) -> list[str]:
    own = (without_asks(re.sub(r"https?://\S+", "", line)) for line in own_lines)
    lines = (line.replace(GAP, " ").replace("’", "'") for line in own)
    return [sentence for line in lines for sentence in _SENTENCE_END.split(line.strip()) if re.search(r"\w", sentence)]


def new_among(texts: Iterable[str]) -> list[str]:
    """The texts that have not been passed here lately, and so are probably not cached and will take time to parse.

    From now on they count as read.
    """
    new = [text for text in texts if not _read_lately.get(hash(text))]
    _read_lately.update(dict.fromkeys(map(hash, new), True))
    return new
