"""What the dashboard keeps in a browser, and how a form proves that it came from the dashboard."""

import hmac
from datetime import timedelta
from urllib.parse import urlsplit

from fastapi import Request, Response

from rwis.incoming import service_of
from rwis.services.access import ForbiddenError

SESSION = "rwis_session"
UNITS = "rwis_units"
"""The one that scripts may set: each tab puts its own units there before it loads a page."""
DONE = "rwis_done"
"""Names the action that was just taken, for the next page to confirm."""


def keep(request: Request, response: Response, name: str, value: str, lifetime: timedelta) -> None:
    """Left out of forms that other sites send. No lifetime deletes it."""
    public = urlsplit(service_of(request).settings.public_url or "")
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")) or (
        public.scheme,
        public.netloc,
    ) == ("https", request.headers.get("host"))
    seconds = int(lifetime.total_seconds())
    response.set_cookie(name, value, max_age=seconds, secure=secure, httponly=name != UNITS, samesite="lax")


def form_key(secret: str) -> str:
    """Goes into each form of a session. Another site can neither read nor work it out."""
    return hmac.digest(secret.encode(), b"form", "sha256").hex()


def check_form_key(secret: str, sent: object) -> None:
    if not hmac.compare_digest(form_key(secret).encode(), str(sent).encode(errors="replace")):
        raise ForbiddenError("The form is from an earlier sign-in. Reload its page and try again.")


def check_origin(request: Request) -> None:
    """Refuse what a browser says another site sent. This also guards the sign-in form, which has no key."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    public = urlsplit(service_of(request).settings.public_url or "")
    # Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
    if site is not None:
        ours = site in ("same-origin", "none")
    else:
        hosts = {request.headers.get("host"), public.netloc} - {""}
        ours = origin is None or origin.partition("://")[2] in hosts
    if not ours:
        raise ForbiddenError(
            "The form came from another site. Behind a proxy, set public_url to the dashboard's address."
        )
