import httpx

from tests.support.server import PASSWORD
from tests.support.waiting import PATIENCE


class Visitor(httpx.Client):
    """The console as a browser without scripts sees it."""

    def __init__(self, server):
        super().__init__(base_url=server.url, trust_env=False, timeout=PATIENCE)

    def submit(self, path, headers=None, **fields):
        fields["csrfmiddlewaretoken"] = self.cookies["csrftoken"]
        return self.post(path, data=fields, headers=headers)

    def sign_in(self, username="admin"):
        if "csrftoken" not in self.cookies:
            self.get("/login")
        return self.submit("/login", username=username, password=PASSWORD)
