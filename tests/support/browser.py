"""Real Chromium, which may reach loopback and nothing else."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.installation import ADMIN_KEY

_ARGUMENTS = [
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def signed_in_page(base_url):
    """The page also collects `problems`: dialogs, script errors and breaches of the security policy."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=_ARGUMENTS) as browser,
    ):
        page = browser.new_page(base_url=str(base_url), viewport={"width": 1200, "height": 800})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
        page.problems = []
        page.on("dialog", lambda dialog: (page.problems.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: page.problems.append(error))
        page.on(
            "console", lambda message: "Content Security Policy" in message.text and page.problems.append(message.text)
        )
        page.goto("/console")
        page.get_by_label("Admin key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.wait_for_url("**/console")
        yield page
