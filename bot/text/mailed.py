"""Removing the quoted mail and the signature from a comment that was sent by email.

A payload does not say that a comment was mailed, and mail clients write in any language. So this matches structure:
separators, blocks of headers, dates, and the addresses that GitHub masks.
"""

import re
from collections.abc import Collection

_MAX_MARKER_LENGTH = 300  # characters; a longer line is prose

_GITHUB_ADDRESS = r"\*\*\*@\*\*\*\.\*\*\*|notifications@github\.com|@reply\.github\.com"
_DATE_AND_TIME = r"^(?=.*(?:\b20\d\d|\d[./]\d\d?[./]\d\d))(?=.*\d[:.：]\d\d)"
_WROTE = r"wrote|writes|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|napisał|писал|пишет|yazdı|写道|작성"
_ATTRIBUTION = re.compile(rf"{_GITHUB_ADDRESS}|(?:{_DATE_AND_TIME}|{_WROTE}|<\S+@\S+>).*[:：]$")
_SEPARATOR = re.compile(
    r"--$|_{20,}$|-{3,} ?[^\W\d][^-]*-{3,}$|(?:sent from|get outlook for|von meinem .* gesendet|envoyé de"
    r"|enviado d|inviato da|verzonden |отправлено |发自)",
    re.IGNORECASE,
)
_HEADER = re.compile(r"\**([^\W\d]+(?: [^\W\d]+)?) ?\**[:：]")
_FROM = ("from", "von", "de", "da", "van", "fra", "från", "od", "от", "发件人", "寄件者", "差出人", "보낸 사람")
_IN_HEADERS = re.compile(r"\S@\S+\.\w|[:：] ?\[[\w-]+/[\w.-]+\] .*#\d+\)")  # an address, or a notification's subject
_FOOTER = re.compile(r"Reply to this email directly|You are receiving this because")


def without_old_mail(lines: list[str], code: Collection[int]) -> tuple[list[str], bool]:
    """The sender's own lines, and whether the text shows signs of mail. `code` has the numbers of lines in code."""
    non_blank = [(number, line.strip()) for number, line in enumerate(lines) if line.strip()]
    own, is_mailed = list(lines), False
    for (number, line), (next_number, next_line) in zip(non_blank, [*non_blank[1:], (0, "")], strict=False):
        if number in code or line.startswith(">") or len(line) > _MAX_MARKER_LENGTH:
            continue
        if _FOOTER.search(line):
            return _first_paragraph(own[:number]), True
        if _SEPARATOR.match(line) or (next_number == number + 1 and _start_headers(line, next_line)):
            return own[:number], True
        if _ATTRIBUTION.search(line) and next_number not in code:
            if not next_line.startswith(">"):
                return own[:number], True
            # The earlier mail is marked as a quote, and the answer may come after it, so only this line is dropped.
            own[number], is_mailed = "", True
    return own, is_mailed


def _start_headers(line: str, next_line: str) -> bool:
    if not (first := _HEADER.match(line)) or not _HEADER.match(next_line):
        return False
    return first[1].lower() in _FROM or bool(_IN_HEADERS.search(f"{line} {next_line[:_MAX_MARKER_LENGTH]}"))


def _first_paragraph(lines: list[str]) -> list[str]:
    """The sender's part of a reply in which the quoted notification is not marked as a quote.

    That is the first paragraph, or nothing if there is only one paragraph.
    """
    paragraphs = [each for each in re.split(r"\n\s*\n", "\n".join(lines)) if each.strip("—- \n")]
    return paragraphs[0].split("\n") if len(paragraphs) > 1 else []
