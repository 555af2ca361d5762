"""Signing in and out."""

from datetime import timedelta

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from rwis.incoming import service_of
from rwis.services import sessions
from rwis.web import cookies
from rwis.web.routes import pages, sign_in_page
from rwis.web.visits import Posted, local_path

router = pages()


@router.get("/ui/sign-in")
def sign_in_form(request: Request, back: str = "/") -> Response:
    return sign_in_page(request, back)


@router.post("/ui/sign-in")
def sign_in(request: Request, form: Posted) -> Response:
    token = str(form.get("token", "")).strip()
    with service_of(request).write(None) as context:
        secret = sessions.sign_in(context, token, replacing=request.cookies.get(cookies.SESSION))
    response = RedirectResponse(local_path(form.get("back")), 303)
    cookies.keep(request, response, cookies.SESSION, secret, sessions.LIFETIME)
    return response


@router.post("/ui/sign-out")
def sign_out(request: Request, form: Posted) -> Response:
    if secret := request.cookies.get(cookies.SESSION):
        cookies.check_form_key(secret, form.get("key"))
        with service_of(request).write(None) as context:
            sessions.sign_out(context, secret)
    response = RedirectResponse("/", 303)
    cookies.keep(request, response, cookies.SESSION, "", timedelta())
    return response
