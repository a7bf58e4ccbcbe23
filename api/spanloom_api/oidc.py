"""Verifies the ID tokens of an OpenID Connect provider."""

from __future__ import annotations

from functools import cache
from typing import Any

import httpx
import jwt

from spanloom_core.control.members import normal_email
from spanloom_core.errors import InvalidInputError, StoreUnavailableError

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
CLOCK_SKEW_SECONDS = 60
PROVIDER_SECONDS = 5


def verified_email(token: str, issuer: str, client_id: str) -> str:
    """Raises InvalidInputError, with the reason, for a token that proves no address."""
    claims = _claims(token, issuer, client_id)
    if claims.get("azp", client_id) != client_id:
        raise InvalidInputError("The ID token was issued to another client.")
    if claims.get("email_verified") not in (True, "true"):  # Amazon Cognito writes a string
        raise InvalidInputError("The identity provider has not verified this email address.")
    return normal_email(str(claims["email"]))


def _claims(token: str, issuer: str, client_id: str) -> dict[str, Any]:
    try:
        key_id = jwt.get_unverified_header(token).get("kid")
        keys = _key_set(issuer)
        key = keys.get_signing_key(key_id or "")
        return jwt.decode(
            token,
            key.key,
            ALGORITHMS,
            audience=client_id,
            issuer=issuer,
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iat", "sub", "email"]},
        )
    except (jwt.PyJWKClientConnectionError, httpx.HTTPError):
        raise StoreUnavailableError("The identity provider does not answer.") from None
    except jwt.MissingRequiredClaimError as error:
        raise InvalidInputError(f"The ID token has no {error.claim} claim.") from None
    except (jwt.PyJWTError, TypeError) as error:  # TypeError: the algorithm does not fit the key
        raise InvalidInputError(f"The ID token is not valid ({type(error).__name__}).") from None


@cache
def _key_set(issuer: str) -> jwt.PyJWKClient:
    """It keeps the keys for five minutes, and looks again sooner when a token names an unknown one."""
    reply = httpx.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration", timeout=PROVIDER_SECONDS)
    try:
        return jwt.PyJWKClient(reply.raise_for_status().json()["jwks_uri"], timeout=PROVIDER_SECONDS)
    except (ValueError, KeyError):
        raise StoreUnavailableError("SPANLOOM_OIDC_ISSUER does not name an OpenID Connect provider.") from None
