import re
import shlex

import pytest
from playwright.sync_api import expect

from fairshelf.console.routes import ROUTES
from fairshelf.demo.library import demo_simulation
from tests.support.browser import find_chromium, signed_in_page
from tests.support.calls import get
from tests.support.installation import ADMIN_KEY, API_KEY

SCRIPT = "<script>alert(1)</script>'\"><img src=x onerror=alert(2)>"


def test_every_page_needs_a_session_and_every_form_its_token(client):
    guarded = [
        (route.path, "POST" if "POST" in route.methods else "GET")
        for route in ROUTES
        if not re.search("login|static", route.path)
    ]
    assert client.post("/console/login", data={"key": API_KEY}).status_code == 401
    assert "set-cookie" not in client.get("/console/login", params={"key": ADMIN_KEY}, follow_redirects=False).headers
    for path, method in guarded:
        forged = client.request(
            method, path, headers={"Cookie": "fairshelf_session=9999999999.a.b"}, follow_redirects=False
        )
        assert forged.headers["location"] == "/console/login"

    cookie = client.post("/console/login", data={"key": ADMIN_KEY}, follow_redirects=False).headers["set-cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "SameSite=lax"))
    for path, method in guarded:
        response = client.request(method, path, data={"token": "wrong"} if method == "POST" else None)
        assert response.status_code in ([403] if method == "POST" else [200, 404]), path
        assert "default-src 'none'" in response.headers["content-security-policy"]


def test_a_librarians_whole_job_in_a_browser(plain, write):
    if not find_chromium():
        pytest.skip("needs Chromium")
    simulation = demo_simulation()
    expect.set_options(timeout=90_000)
    with plain.serve() as client, signed_in_page(client.base_url) as page:

        def press(name):
            page.get_by_role("button", name=name, exact=True).first.click()

        expect(page.get_by_role("heading", name="Welcome")).to_be_visible()
        for what, frame in (("books", simulation.books), ("interactions", simulation.interactions)):
            page.get_by_label("It holds").select_option(what)
            page.locator("[type=file]").set_input_files(write(frame.write_csv()))
            press("Import")
            expect(page.get_by_text(f"{len(frame):,} added")).to_be_visible()
        page.goto("/console")
        press("Train")
        expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
        expect(page.get_by_role("heading", name="Learning curve")).to_be_visible()

        page.goto("/console/book?id=matilda")
        page.get_by_label("Title").fill(SCRIPT)
        press("Save")
        expect(page.get_by_role("heading", level=1)).to_have_text(SCRIPT)
        page.get_by_label("Another edition").fill("the-twits")
        press("Merge")
        expect(page.get_by_role("button", name="Split this edition off")).to_be_visible()

        page.goto("/console/try?find=alert&age=8")
        press(f"Add {SCRIPT}")
        expect(page.get_by_text(f"like {SCRIPT}").first).to_be_visible()
        body = shlex.split(page.locator("pre").inner_text())[-1]
        assert page.locator(".shelf strong").all_inner_texts() == [
            item["title"] for item in client.post("/recommend", content=body).json()["items"]
        ]

        page.goto("/console/book?id=matilda")
        press("Hide from lists")
        expect(page.get_by_text("This book is hidden")).to_be_visible()
        assert (
            get(client, "/books/matilda").items() >= {"hidden": True, "authors": ["Roald Dahl"], "min_age": 7}.items()
        )

        page.set_viewport_size({"width": 375, "height": 700})
        for path in (
            "",
            "/readers",
            "/readers?id=reader-1&age=9",
            "/readers?id=nobody",
            "/try",
            "/books?q=dahl",
            "/book?id=matilda",
            "/ratings",
            "/models",
        ):
            page.goto(f"/console{path}")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
        press("Sign out")
        expect(page.get_by_label("Admin key")).to_be_visible()
        assert page.problems == []
