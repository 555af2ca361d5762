import pytest
from rwis.cli.main import app
from rwis.services.access import Caller, UnauthorizedError, admit_token
from rwis.services.context import Service
from typer.testing import CliRunner


def test_a_token_is_made_listed_and_revoked(settings, database, database_url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def token(*arguments):
        return CliRunner().invoke(app, ["token", *arguments], env={"RWIS_DATABASE_URL": database_url})

    secret = token("create", "North shop", "--role", "operator").stdout.strip()
    with Service(settings, database).read() as context:
        assert admit_token(context, secret) == Caller("North shop", "operator")
        assert "is taken" in str(token("create", "North shop").exception)
        assert "RWIS_ADMIN_TOKEN" in str(token("create", "admin").exception)
        assert "1 to 64" in str(token("create", "two\nlines").exception)
        assert "No token" in str(token("revoke", "South shop").exception)
        assert token("revoke", "North shop").exit_code == 0
        with pytest.raises(UnauthorizedError):
            admit_token(context, secret)
    [line] = token("list").stdout.splitlines()
    assert line.startswith("North shop  operator")
    assert "revoked" in line
