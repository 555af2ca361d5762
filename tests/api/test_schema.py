"""Schemathesis makes requests from the OpenAPI document, valid and not."""

import os
import subprocess
import sys
from pathlib import Path

from tests.api.network import ADMIN


def test_schemathesis_finds_no_500_and_no_answer_off_its_schema(api, network, tmp_path):
    # Real ids and a real zone, or nearly every request would end at a 404 or a 422.
    api.post("/maintenance", {"station": network.dead}, status=201)
    ids = {"/sensors/": network.broken, "/stations/": network.dead, "/(alerts|maintenance)/": 1}
    ids["/instruments/"] = f"{network.dead}.probe"
    (tmp_path / "schemathesis.toml").write_text(
        '[parameters]\n"query.timezone" = "America/Chicago"\n'
        + "".join(
            f'[[operations]]\ninclude-path-regex = "^{path}"\nparameters = {{ "path.id" = "{one}" }}\n'
            for path, one in ids.items()
        )
    )
    options = {
        "header": f"Authorization: Bearer {ADMIN}",
        "checks": "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_schema_conformance",
        "phases": "fuzzing",
        "max-examples": os.environ.get("FUZZ_EXAMPLES", "8"),
        "seed": "1",
        "suppress-health-check": "all",
        "request-timeout": "120",
    }
    done = subprocess.run(
        [Path(sys.executable).with_name("schemathesis"), "run", f"{api.client.base_url}/openapi.json"]
        + [f"--{name}={value}" for name, value in options.items()],
        cwd=tmp_path,
        env=os.environ | {"NO_PROXY": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {sum(map(len, api.get('/openapi.json')['paths'].values()))}" in done.stdout
