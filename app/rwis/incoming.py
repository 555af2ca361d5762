"""What the API and the dashboard both take from a request."""

from fastapi import Request
from fastapi.security.utils import get_authorization_scheme_param

from rwis.services.context import Service


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def bearer_token(request: Request) -> str | None:
    scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
    return token if scheme.lower() == "bearer" else None
