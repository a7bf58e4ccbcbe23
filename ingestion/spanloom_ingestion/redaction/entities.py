"""The kinds of thing that are found, under Presidio's names where it has one."""

from __future__ import annotations

SECRET = "SECRET"
EMAIL = "EMAIL_ADDRESS"
UPI = "IN_UPI"
IBAN = "IBAN_CODE"
CARD = "CREDIT_CARD"
SSN = "US_SSN"
AADHAAR = "IN_AADHAAR"
PAN = "IN_PAN"
IP = "IP_ADDRESS"
ADDRESS = "STREET_ADDRESS"
PHONE = "PHONE_NUMBER"
PERSON = "PERSON"

# Where findings claim the same bytes, the earlier type is the stronger.
BUILT_IN = (SECRET, EMAIL, UPI, IBAN, CARD, SSN, AADHAAR, PAN, IP, ADDRESS, PHONE, PERSON)

Match = tuple[int, int, str]  # start and end in bytes, and the entity type


class PolicyError(ValueError):
    """A redaction policy that cannot be carried out."""
