"""Field names that say what their value is."""

from __future__ import annotations

import re
from functools import lru_cache

from spanloom_ingestion.redaction.entities import AADHAAR, ADDRESS, CARD, IBAN, PAN, PERSON, PHONE, SECRET, SSN, UPI

MAX_KEY_LENGTH = 64

# How a key ends, with _ between its words. Keys that end otherwise (token_count, password_policy) are not sensitive.
_ENDINGS = {
    SECRET: (
        "pass_?(?:word|wd|phrase|code)s?|password_(?:hash|confirm|confirmation)|pwd|pass|pw|passwort|senha|contrasena"
        "|secrets?|secret_(?:value|string)|token|jwt|credentials?|auth|authorization|cookies?|session_?(?:key|secret)"
        "|(?:api|access|secret|private|auth|app|account|client|master|admin|license|licence|signing|encryption|service"
        "|subscription|shared|ssh|consumer|openai|anthropic|stripe)_?keys?|key_base|pin|pin_code|otp|cvv|cvc|security_code"
    ),
    SSN: "ssns?|social_?security(?:_?(?:number|no))?",
    CARD: "(?:card|cc)_?(?:number|num|no)|credit_?card",
    IBAN: "iban",
    AADHAAR: "aadhaa?r(?:_?(?:number|no))?",
    PAN: "pan_?(?:number|no|card)",
    UPI: "upi(?:_?id)?|vpa",
    PHONE: "(?:phones?|mobile|fax)(?:_?(?:numbers?|no))?|msisdn",
    ADDRESS: "street(?:_?(?:address|name))?|address_?line|(?:home|billing|shipping|mailing|postal|delivery)_?address",
    PERSON: (
        "(?:first|last|middle|given|family|maiden|sur|fore|full|legal|customer|patient|employee|passenger|guest|contact"
        "|holder|person)_?name|card_?holder|name_on_card"
    ),
}
KEY_ENDING = "|".join(_ENDINGS.values()).replace("_?", "_").replace("_", "[_. -]?").encode()  # as a key may be spelt

_ENTITY = re.compile(
    "(?:" + "|".join(f"(?P<{entity}>{ending})" for entity, ending in _ENDINGS.items()) + r")(?:_?\d)?$"
)
_WORD_BREAK = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z0-9])(?=[A-Z])")
_SHORT_ENDING = 5  # a shorter one must be a word of its own: "db_pass" but not "bypass"
_HARMLESS = re.compile(
    r"(?:^|_)(?:(?:page|next|continuation|pagination|sync|cancel|cancellation|stop|eos|bos|pad|unk|sep|cls|mask|start|end"
    r"|first|last|per|max|min|new|num|prompt|completion|input|output|total)_token"
    r"|(?:first|second|single|forward|backward|render|boarding|tests?|did|multi)_pass|(?:is|has|use|with|needs?)_[a-z_]+"
    r"|(?:repo|repository|model|class|type|file|function|tool)_full_name|old_?pwd|key_?pwd)$"
)


@lru_cache(maxsize=4096)
def _entity_of(key: str) -> str | None:
    words = _WORD_BREAK.sub("_", key).strip("_").lower()
    found = _ENTITY.search(words)
    if not found or _HARMLESS.search(words):
        return None
    is_own_word = found.start() == 0 or words[found.start() - 1] == "_"
    return found.lastgroup if is_own_word or len(found[0]) >= _SHORT_ENDING else None


def entity_of_key(key: str) -> str | None:
    return _entity_of(key[-MAX_KEY_LENGTH:])


def is_sensitive_key(key: str) -> bool:
    """Whether a JSON key makes its value a finding."""
    return entity_of_key(key) is not None
