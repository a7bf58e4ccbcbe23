"""What the words around a number say it is. The nearest telling word decides."""

from __future__ import annotations

import re
import string
from functools import lru_cache

from spanloom_ingestion.redaction.entities import AADHAAR, CARD, IBAN, IP, PAN, PHONE, SSN
from spanloom_ingestion.redaction.view import MARGIN

IDENTIFIER = "identifier"
QUANTITY = "quantity"
VERSION = "version"
ACCOUNT = "account"  # no phone number, but it may well be a card
PERHAPS_PHONE = "perhaps_phone"  # enough for a number in groups, but not for bare digits
_FILLER = "filler"
NOT_PERSONAL = frozenset({IDENTIFIER, QUANTITY})

_WORDS = {
    PHONE: (
        r"\w*(?:phone|phones|telefon\w*|t[eé]l[eé]fono?)|t[eé]l|tlf|tfn|ph|mobil\w*|mob|cell|cellul\w+|celular|m[oó]vil|handy"
        r"|portable|fax|call(?:s|ed|ing|back|er)?|dial(?:s|l?ed|l?ing)?|ring|rang|sms|whatsapp|wa|viber|telegram|contact\w*"
        r"|reach\w*|answering|voicemail|(?:hot|help|land)line|msisdn|ll[aá]m\w+"
        r"|appel(?:e[rz]?)?|(?:an|rück)?ruf(?:en?|nummer)?|erreich\w+|chiam\w+|ligue|тел\w*|звон\w*|.*(?:电话|電話|手机|手機|携帯|전화|फ़?ोन|मोबाइल|هاتف).*"
    ),
    PERHAPS_PHONE: r"text(?:ed)?|messages?|desk|office|home|work|registered",
    CARD: (
        r"(?:credit|debit|master|bank)?cards?|cc|ccn|credit|debit|visa|amex|maestro|discover|jcb|diners|rupay|unionpay|\w*karte|carte|carta|tarjeta"
        r"|cart[aã]o|карт\w+|.*(?:卡|カード|카드).*"
    ),
    SSN: r"ssns?|ss|social|itin|tin|taxpayer",
    AADHAAR: r"aa?dhaa?r|uidai|आधार",
    PAN: r"pan",
    IBAN: r"iban",
    IP: r"ips?|ipv|addr|address|host|server|client|dns|gateway|ping|from|proxy|remote|peer|nameserver|ssh",
    VERSION: (
        r"v|ver|\w*versions?|release[ds]?|build|up(?:grad|dat)\w+|downgrad\w+|install\w*|bump\w*|firmware|sdk|patch|rev"
        r"|revision|section|chapter|clause|paragraph|oid|chrome|edg|safari|firefox"
    ),
    IDENTIFIER: (
        r"ids?|[ug]uid|orders?|invoices?|tickets?|tracking|ref|reference|sku|serial|isbn|issn|ean|upc|gtin|imei|case|po"
        r"|transaction|txn|trace|span|request|run|job|batch|booking|confirmation|shipment|parcel|item|part|product|model"
        r"|policy|claim|receipt|seed|hash|checksum|nonce|commit|issue|doi|patent|code|error|zip|postcode|cep|pid|seq"
        r"|timestamp|ts|time|epoch|created|updated|expires|exp|iat|date|nano|ns|ms|key|index|offset|cursor|line|row|pages?|pp"
    ),
    QUANTITY: (
        r"amount|total|sum|price|costs?|balance|revenue|budget|salary|population|count|size|length|bytes|tokens|duration"
        r"|score|limit|max|min|range|between|about|approximately|usd|eur|gbp|inr|rs|chf|sek|nok|dkk|pln|czk|kr|jpy"
        r"|euros?|dollars?|people|users|rows|records|seconds|km|kg|€|£|₹|¥"
    ),
    ACCOUNT: r"account|acct|routing",
    _FILLER: r"numbers?|num|no|nr|is|was|are|of|the|at|unix",
}
_KIND_OF_WORD = re.compile("|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items()))
_ONLY_WHEN_ADJACENT = {IDENTIFIER, QUANTITY, ACCOUNT}
_CAMEL_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORDS_BACK = 6
_LETTERS = string.ascii_letters.encode() + bytes(range(0x80, 0x100))
_KEEP_LETTERS = bytes(byte if byte in _LETTERS else ord(" ") for byte in range(256))
_NEXT_WORD = re.compile(rb"[ (-]{0,2}([A-Za-z\x80-\xff]{1,16})(?![\w:=]|\"\s*:)")


@lru_cache(maxsize=16384)
def _kind_of(word: bytes) -> str | None:
    kind = None
    for part in reversed(_CAMEL_BREAK.split(word.decode(errors="ignore"))):
        found = _KIND_OF_WORD.fullmatch(part.lower())
        kind = found.lastgroup if found else None
        if kind != _FILLER:
            break
    return kind


def cue_before(data: bytes, start: int) -> str | None:
    """A word that keeps a number readable ("order") must be right before it; one that gives it away need not."""
    before = data[start - MARGIN : start].rpartition(b"\x00")[2]
    adjacent, fallback = True, None
    for word in before.translate(_KEEP_LETTERS).split()[: -_WORDS_BACK - 1 : -1]:
        kind = _kind_of(word)
        if kind is None or (kind in _ONLY_WHEN_ADJACENT and not adjacent):
            adjacent = False
        elif kind == PERHAPS_PHONE:
            adjacent, fallback = False, kind
        elif kind != _FILLER:
            return kind
    return fallback


def is_label(data: bytes, start: int) -> bool:
    """Whether the word joined to a number names it (tel-5550143), or makes it part of an id (call_5550143)."""
    words = data[start - MARGIN : start].translate(_KEEP_LETTERS).split()
    return bool(words) and words[-1] != b"call" and _kind_of(words[-1]) in (PHONE, CARD, SSN, AADHAAR)


def cue_after(data: bytes, end: int) -> str | None:
    word = _NEXT_WORD.match(data, end)
    return _kind_of(word[1]) if word else None
