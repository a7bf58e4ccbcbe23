"""What is built around an @: email addresses, UPI ids and passwords in URLs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spanloom_ingestion.redaction.entities import EMAIL, SECRET, UPI, Match
from spanloom_ingestion.redaction.scanner import at_each
from spanloom_ingestion.redaction.view import View

_MAX_LOCAL_PART = 128
# Matched on reversed bytes. Chinese and Japanese put no space before an address, so their letters count only alone.
_LOCAL_PART_REVERSED = re.compile(
    rb"(?:[\w.+%-]++|(?<=[A-Za-z])['&](?=[A-Za-z])|[\x80-\xbf][\xc3-\xdf]|[\x80-\xbf]{2}\xe1)++"
    rb"(?:(?<=[\d._])(?:[\x80-\xbf]{2}[\xe0\xe4-\xed]){1,8}+)?"
    rb"|(?:[\x80-\xbf]{2}[\xe0\xe3-\xed]|[\w.])++"
)
_LABEL = rb"(?:[\w-]++|[\xc3-\xdf][\x80-\xbf]|[\xe0\xe1\xe4-\xed][\x80-\xbf]{2})++"
_TOP_LEVEL = rb"xn--[a-z0-9-]++|[A-Za-z]{2,}+|(?:[\xc3-\xdf][\x80-\xbf]|[\xe0\xe4-\xed][\x80-\xbf]{2}){2,6}"
_DOMAIN = re.compile(rb"(?:%s\.){1,8}(%s)|\[[\d.]{7,15}\]" % (_LABEL, _TOP_LEVEL))
_VERSION = re.compile(rb"v?\d+\.\d+[.-]")  # react@18.3.0-canary.rc
_FILE_TYPES = frozenset(b"png jpg jpeg gif svg webp js ts css json yaml yml txt html service tgz whl".split())
_UPI_HANDLE = re.compile(
    rb"(?i)ok[a-z]{3,9}|wa(?:axis|icici|sbi)|pt(?:yes|axis|sbi|hdfc)|[a-z]*(?:upi|bank|pay|paytm|axis|icici)|[yir]bl"
    rb"|axl|[yr]?apl|sbi|hdfc|axisb|kotak|kmbl?|pnb|boi|bob|cnrb|uco|cbin|iob|idbi|idfc|indus|federal|fbl|yesg|dbs"
    rb"|hsbc|citi|sib|kvb|airtel|jio|freecharge|ikwik|mbk|slice|superyes|fam|mahb"
)
_HANDLE = re.compile(rb"[A-Za-z]{2,20}(?![\w-])")
_UPI_CUE = re.compile(rb"(?i)\b(?:upi|vpa|gpay|phonepe|paytm|bhim)[^\x00]*+\Z")
_INDIAN_MOBILE = re.compile(rb"(?:91)?[6-9]\d{9}")
_SPELT_OUT = re.compile(rb"(?i)[\w.+-]{1,64}+ ?[\[(]at[\])] ?[\w-]++(?:(?:\.| ?[\[(]dot[\])] ?| dot )[\w-]++){1,4}")

_MAX_USER_INFO = 400
# A password may itself hold an @ or a slash; digits and a slash after the colon are a port and a path.
_USER_INFO = re.compile(
    rb'([^\s:/?"\x00]*+):(?!\d{1,5}[/?#,\'])([^\s"\x00]+?)@(?!(?:[\w-]*/)?[^\s"\x00/?,\']*@)|([\w-]{20,})@'
)


def _user_info(data: bytes, at: int) -> re.Match[bytes] | None:
    """The user and password of the URL, if the @ belongs to them."""
    scheme = data.rfind(b"://", max(at - _MAX_USER_INFO, 0), at)
    found = _USER_INFO.match(data, scheme + 3, at + _MAX_USER_INFO) if scheme >= 0 else None
    return found if found and found.end() > at else None


def _around_at_sign(view: View, place: int) -> Iterator[Match]:
    data, at = view.literal, place - 3
    if user_info := _user_info(data, at):
        secret = 2 if user_info[2] else 3
        if not user_info[secret].startswith((b"${", b"{")):
            yield *user_info.span(secret), SECRET
        if b"@" in (user_info[1] or b""):
            yield *user_info.span(1), EMAIL
        return
    before = data[at - _MAX_LOCAL_PART : at]
    local = _LOCAL_PART_REVERSED.match(before[::-1])
    name = before[-local.end() :].lstrip(b".+-") if local else b""
    if not name:
        return
    if domain := _DOMAIN.match(data, at + 1, at + 256):
        is_call = len(name) == 1 and data[domain.end()] == ord("(")  # x@w.transpose()
        if not (is_call or domain[1] in _FILE_TYPES or name == b"git" or _VERSION.match(domain[0])):
            yield at - len(name), domain.end(), EMAIL
    elif (handle := _HANDLE.match(data, at + 1)) and (
        _UPI_HANDLE.fullmatch(handle[0]) or _INDIAN_MOBILE.fullmatch(name) or _UPI_CUE.search(before)
    ):
        yield at - len(name), handle.end(), UPI


def _spelt_out(view: View, place: int) -> Iterator[Match]:
    """jane [at] example [dot] com"""
    for found in _SPELT_OUT.finditer(view.literal, place - 70, place + 128):
        yield *found.span(), EMAIL


DETECTORS = [
    at_each(rb'[^\s"\x00]@[\w\x80-\xff\[/${][^@]', _around_at_sign),
    at_each(rb"(?i)\w ?[\[(]at[\])]", _spelt_out),
]
