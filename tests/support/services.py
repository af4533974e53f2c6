"""Other people's servers, each for one test or module and on loopback."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from tests.support.processes import Process, accepts, free_port
from tests.support.waiting import PATIENCE


class Redis(Process):
    """With `tls`, the paths of a certificate and its key, it takes no plain connection."""

    def __init__(self, program, directory, port=None, tls=None):
        self.port = port or free_port()
        options = {"bind": "127.0.0.1", "port": self.port, "dir": directory, "save": ""}
        if tls:
            options |= {"port": 0, "tls-port": self.port, "tls-auth-clients": "no"}
            options |= {"tls-cert-file": tls[0], "tls-key-file": tls[1]}
        arguments = [word for name, value in options.items() for word in (f"--{name}", str(value))]
        super().__init__([program, *arguments], directory / "redis.log")
        self.url = f"redis{'s' if tls else ''}://127.0.0.1:{self.port}/0"
        self.wait_until(lambda: accepts(self.port))


@contextmanager
def pgbouncer(program, database_url, mode):
    """Yields the URL of the same database through a PgBouncer."""
    target, port = urlsplit(database_url), free_port()
    password = f"password={target.password}" if target.password else ""
    options = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "any",
        "pool_mode": mode,
        "default_pool_size": 60,
        "query_wait_timeout": 5,
        "server_login_retry": 1,
        # Whatever relies on a session then fails each time, and not only under load.
        "server_reset_query_always": int(mode == "transaction"),
    }
    with tempfile.TemporaryDirectory(prefix="taskbay-pgbouncer-") as name:
        home = Path(name)
        (home / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={target.hostname} port={target.port or 5432} "
            f"user={target.username} {password}\n[pgbouncer]\n"
            + "".join(f"{key} = {value}\n" for key, value in options.items())
        )
        command = [program, home / "pgbouncer.ini"]
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(home, "nobody")
            command += ["--user", "nobody"]
        with Process(command, home / "log") as process:
            process.wait_until(lambda: accepts(port))
            yield target._replace(netloc=f"{target.username}@127.0.0.1:{port}").geturl()


class RealProvider(Process):
    """oidc-provider-mock, which is Authlib's OpenID Connect server with made-up people."""

    def __init__(self, directory):
        port = free_port()
        command = [sys.executable, "-m", "oidc_provider_mock", f"--port={port}"]
        super().__init__([*command, "--require-registration=true"], directory / "provider.log")
        self.url = f"http://127.0.0.1:{port}"
        self.wait_until(lambda: accepts(port))

    def register(self, server, **metadata):
        """Returns the environment in which the server is a new client."""
        metadata["redirect_uris"] = [f"{server.url}/sso/callback"]
        client = self._call("POST", "/oauth2/clients", metadata).json()
        return {
            "TASKBAY_PUBLIC_URL": server.url,
            "TASKBAY_OIDC_ISSUER": self.url,
            "TASKBAY_OIDC_CLIENT_ID": client["client_id"],
            "TASKBAY_OIDC_CLIENT_SECRET": client["client_secret"],
        }

    def sign_in(self, visitor, sub, **claims):
        """Returns Taskbay's answer to the person's return."""
        self._call("PUT", f"/users/{sub}", claims)
        form = visitor.get("/sso/login").headers["Location"]
        return visitor.get(visitor.post(form, data={"sub": sub}).headers["Location"])

    def _call(self, method, path, body):
        options = {"json": body, "trust_env": False, "timeout": PATIENCE}
        return httpx.request(method, self.url + path, **options).raise_for_status()
