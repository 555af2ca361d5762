"""A browser page that is watched for errors and stray requests, and the checks that any page must pass."""

from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe

from tests.api.network import ADMIN

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 180_000
SCRIPT = "<script>alert(1)</script>"
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 360, "height": 740}


class Watched:
    def __init__(self, context):
        self.problems, self.requests = [], []
        context.route("**/*", self._pass)
        self.page = context.new_page()
        self.page.on("console", lambda line: line.type == "error" and self.problems.append(line.text))
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("dialog", self._dialog)

    def _pass(self, route):
        url = urlsplit(route.request.url)
        self.requests.append(route.request.url)
        if url.scheme == "file" or url.hostname == "127.0.0.1":
            route.continue_()
        else:
            self.problems.append(f"request for {route.request.url}")
            route.abort()

    def _dialog(self, dialog):
        self.problems.append(f"dialog {dialog.message}")
        dialog.dismiss()


def sign_in(page, url, token=ADMIN):
    page.goto(f"{url}/ui/sign-in")
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{url}/")


def faults_of_design(page):
    """What axe-core finds of any impact, and sideways scrolling: on a light desktop and a dark phone."""
    found = []
    for viewport, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        found += [
            f"{page.url} {scheme} {one['impact']} {one['id']}: {one['nodes'][0]['html'][:200]}"
            for one in Axe().run(page).response["violations"]
        ]
        if page.evaluate("document.documentElement.scrollWidth") > viewport["width"]:
            found.append(f"{page.url} scrolls sideways at {viewport['width']} px")
    return found
