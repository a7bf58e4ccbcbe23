"""Secrets that can be told by their own look: providers' keys, JWTs, private keys and webhook addresses."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.entities import SECRET, Match
from spanloom_ingestion.redaction.scanner import Detector, any_of, at_each
from spanloom_ingestion.redaction.view import View

_PREFIX = any_of(
    r"""sk-(?:proj|ant|or|lf|svcacct|admin)- [sr]k_(?:live|test)_ whsec_ gh[pousr]_ github_pat_ gl(?:pat|rt|dt|ptt)-
    gl(?:c|sa)_ xox[a-z][-.] AIza ya29\. GOCSPX- gsk_ r8_ pplx- nvapi- tvly- lsv2_ pcsk_ dop_v1_ dckr_pat_
    shp(?:at|ss|ca|pa)_ sq0(?:atp|csp)- xkeysib- hv[sb]\. lin_api_ ntn_ sbp_ sb_secret_ sntry[su]_ ATATT PMAK- NRAK-
    figd_ phx_ pylf_ ABSK AGE-SECRET-KEY-"""
)
_COMMON_PREFIX = any_of(r"sk[-_] xapp- hf_ xai- csk- fw_ npm_ pypi- dapi SG\. key- secret_ spl_")  # names have them too
_WORDS_ONLY = re.compile(rb"(?:[A-Za-z][a-z]{0,14}+\d{0,4}+(?:[-_.=]|$|(?=[A-Z][a-z]{2}))|\d{1,8}+(?:[-_.=]|$))++")
_LOOK_BACK = 64
_SAMPLE = 48  # enough to tell a key from a name such as sk-learn-model-selection
_KEY_BODY = re.compile(rb"[\w\s+/=:,.>-]*?(?:-----END [A-Z ]{1,40}-----|(?=[^\w\s+/=:,.>-]))")


def _shape(head: bytes, rest: bytes, *, label: bytes = rb"[^A-Za-z\d]", can_be_words: bool = False) -> Detector:
    """The secret is `head`, which has a bounded length, and `rest`. The `label` before it stays."""
    up_to_rest, remainder = re.compile(rb"(?:%s)(%s)\Z" % (label, head)), re.compile(rest)

    def confirm(view: View, place: int) -> Iterator[Match]:
        data = view.literal
        found, sample = (
            up_to_rest.search(data, place - _LOOK_BACK, place),
            remainder.match(data, place, place + _SAMPLE),
        )
        if not found or (can_be_words and sample and _WORDS_ONLY.fullmatch(data, found.start(1), sample.end())):
            return
        if more := remainder.match(data, place):
            yield found.start(1), more.end(), SECRET

    return at_each(rb"(?:%s)(?:%s)" % (label, head), confirm)


def _private_key(view: View, place: int) -> Iterator[Match]:
    """To its END line, or as far as it goes if it was cut short."""
    data = view.literal
    body = _KEY_BODY.match(data, place)
    start = data.rfind(b"-----BEGIN", 0, place)
    if body and start >= 0:
        yield start, place + len(body[0].rstrip()), SECRET


_REST = rb"(?:[\w-]|\.(?=[\w-]{8}))*+=*+"
_BASE64_REST = rb"(?:[\w+/~-]|[.:|](?=[\w-]))*+=*+"
DETECTORS = [
    _shape(_PREFIX + rb"[\w-]{6}", _REST),
    _shape(_COMMON_PREFIX + rb"[\w-]{10}", _REST, can_be_words=True),
    _shape(rb"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}|SK[\da-f]{32}", rb"\b"),
    _shape(rb"eyJ[\w-]{8}", rb"[\w=-]{0,4096}+(?:\.[\w=-]*+){1,4}(?<!\.)"),
    _shape(rb"\d{8,10}:AA[\w-]{8}", _REST, label=rb"[^\d]"),
    _shape(rb"[\w+/~.-]{6}", _BASE64_REST, label=rb"(?:[Bb]earer|BEARER) ", can_be_words=True),
    _shape(rb"[A-Za-z\d+/]{8}", rb"[A-Za-z\d+/]*+=++", label=rb"Basic "),
    _shape(
        rb"[\w+/-]{12}",
        _BASE64_REST,
        label=rb"""[?&;](?:key|sig|(?:X-\w{3,4}-)?[Ss]ignature)=|[A-Z]_KEY ?= ?["']?""",
        can_be_words=True,
    ),
    _shape(rb"[\w/-]{8}", rb"[\w/-]*+", label=rb"hooks\.slack\.com/services/|discord\.com/api/webhooks/"),
    at_each(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----", _private_key),
]
