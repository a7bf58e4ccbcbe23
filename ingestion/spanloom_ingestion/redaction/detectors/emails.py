"""What is built around an @: email addresses, UPI ids and passwords in URLs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.entities import EMAIL, SECRET, UPI, Match
from spanloom_ingestion.redaction.scanner import Detector
from spanloom_ingestion.redaction.view import View

_MAX_LOCAL_PART = 128
# Matched on reversed bytes. Chinese, Japanese and Thai put no space before an address, so they count only on their own.
_LOCAL_PART_REVERSED = re.compile(
    rb"(?:[\w.+%-]++|['&=](?=[A-Za-z])(?<=[A-Za-z]')|[\x80-\xbf][\xc3-\xdf]|[\x80-\xbf]{2}\xe1)++|(?:[\x80-\xbf]{2}[\xe0\xe3-\xed])++\w*+"
)
_LABEL = rb"(?:[\w-]++|[\xc3-\xdf][\x80-\xbf]|[\xe0\xe1\xe4-\xed][\x80-\xbf]{2})++"
_TOP_LEVEL = rb"(?:xn--[a-z0-9-]++|[A-Za-z]{2,}+|(?:[\xc3-\xdf][\x80-\xbf]|[\xe0\xe4-\xed][\x80-\xbf]{2}){2,6})"
_DOMAIN = re.compile(rb"(?:%s\.){1,8}(%s)|\[[\d.]{7,15}\]" % (_LABEL, _TOP_LEVEL))
_FILE_TYPES = frozenset(b"png jpg jpeg gif svg webp js ts css json yaml yml txt html service tgz whl".split())
_UPI_HANDLE = re.compile(
    rb"(?i)(?:ok[a-z]{3,9}|wa(?:axis|icici|sbi|hdfcbank)|pt(?:yes|axis|sbi|hdfc)|[a-z]{0,12}(?:upi|bank|pay|paytm)|[yir]bl|axl"
    rb"|[yr]?apl|sbi|icici|hdfc|axisb?|kotak|kmbl?|pnb|boi|bob|cnrb|uco|cbin|iob|idbi|idfc|indus|federal|fbl|yesg|dbs"
    rb"|hsbc|citi|sib|kvb|airtel|jio|freecharge|ikwik|mbk|slice|jupiteraxis|naviaxis|superyes|fam|mahb|aubank)(?![\w-])"
)
_HANDLE = re.compile(rb"[A-Za-z]{2,20}(?![\w-])")
_UPI_CUE = re.compile(rb"(?i)\b(?:upi|vpa|gpay|phonepe|paytm|bhim)")
_INDIAN_MOBILE = re.compile(rb"(?:91)?[6-9]\d{9}")
_USER_INFO = re.compile(rb"""([^\s:/@"\x00]{0,128}+)(?::(?!\d{1,5}[/?#])([^\s"\x00]{1,256}))?@(?=[\w\[/$<{\x00])""")
_AFTER_HOST = re.compile(rb"@[\w.:\[\]-]*+[/?,]")
_TOKEN_LENGTH = 20


def _around_at_sign(view: View, place: int) -> Iterator[Match]:
    data, at = view.literal, place - 2
    before = data[at - _MAX_LOCAL_PART : at]
    local = _LOCAL_PART_REVERSED.match(before[::-1])
    name = before[-local.end() :].lstrip(b".+-") if local else b""
    if not name:
        return
    start = at - len(name)
    if domain := _DOMAIN.match(data, at + 1, at + 256):
        is_code = domain[1] in _FILE_TYPES or name == b"git" or (len(name) == 1 and data[domain.end()] == ord("("))
        is_host = data[start - 1] == ord(":") and b"://" in before.rsplit(None, 1)[-1].rsplit(b'"', 1)[-1]
        if is_host and not before[: -len(name)].endswith((b"mailto:", b"email:")) and b"/" not in before.rsplit(b"://", 1)[-1]:
            return
        if not is_code:
            yield start, domain.end(), EMAIL
    elif handle := _HANDLE.match(data, at + 1):
        if _UPI_HANDLE.match(data, at + 1) or _INDIAN_MOBILE.fullmatch(name) or _UPI_CUE.search(before[-80:].rpartition(b"\x00")[2]):
            yield start, handle.end(), UPI


def _user_info(view: View, place: int) -> Iterator[Match]:
    """A password may itself hold an @ or a slash, so it runs to the last @ before the host ends."""
    data = view.literal
    host = _AFTER_HOST.search(data, place, place + 512)
    if found := _USER_INFO.match(data, place, host.end() if host else place + 512):
        if found[2] and not found[2].startswith((b"${", b"{")):
            yield found.start(2), found.end(2), SECRET
        elif len(found[1]) >= _TOKEN_LENGTH:
            yield found.start(1), found.end(1), SECRET


def _url_with_user(view: View, place: int) -> Iterator[Match]:
    scheme = view.literal.rfind(b"://", max(place - 400, 0), place)
    return _user_info(view, scheme + 3) if scheme >= 0 else iter(())


DETECTORS = [
    Detector(rb"[\w\x80-\xff.+-]@[\w\x80-\xff\[]", _around_at_sign),
    Detector(rb'://[^\s"\x00@]+@', _url_with_user),
]
