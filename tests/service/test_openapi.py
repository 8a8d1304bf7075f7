import re
import subprocess
import sys
from pathlib import Path

from tests.support.installation import ADMIN_KEY, Installation


def test_the_docs_page_needs_no_key_and_nothing_from_elsewhere(plain, connect):
    client = connect(plain)
    del client.headers["Authorization"]
    page = client.get("/docs").text
    links = re.findall(r"(?:src=|href=|url: )[\"'](.*?)[\"']", page)
    assert len(links) == 4
    assert all("//" not in link and client.get(f"/{link}").status_code == 200 for link in links)


def test_generated_requests_get_no_server_error_and_answers_fit_the_schema(trained):
    with trained.serve("--no-jobs") as client:
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/openapi.json"),
            *(
                "--header",
                f"Authorization: Bearer {ADMIN_KEY}",
                "--seed",
                "0",
                "--max-examples",
                "8",
                "--phases",
                "examples,fuzzing",
            ),
            *(
                "--checks",
                "not_a_server_error,response_schema_conformance,status_code_conformance",
            ),
        ]
        result = subprocess.run(command, cwd=trained.home, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[:4000] + client.log.read_text()[-3000:]


def test_only_allowed_origins_may_call_from_a_page(tmp_path, plain, connect):
    def allowed(client, origin):
        headers = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        return client.options("/recommend", headers=headers).headers.get("access-control-allow-origin") == origin

    assert not allowed(connect(plain), "https://library.example")
    client = connect(Installation(tmp_path / "home", cors_origins="https://library.example"))
    assert [allowed(client, origin) for origin in ("https://library.example", "https://other.example")] == [True, False]
