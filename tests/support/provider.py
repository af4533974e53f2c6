"""An OpenID Connect provider that can be made to differ from `services.RealProvider`, or to err."""

import base64
import hashlib
import secrets
import time
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.scripted import ScriptedAgent

CLIENT_ID = "taskbay"
CLIENT_SECRET = "the provider's client+secret"


class Provider(ScriptedAgent):
    """It signs in whoever `claims` describes. `id_token` overrides claims in the ID token alone.

    `metadata` overrides its discovery document, where None leaves a field out. The client must
    send its secret as `method` says: in the `form`, by `basic`, or by `basic, not encoded`.
    """

    def __init__(self):
        super().__init__(self._answer)
        self.claims = {}
        self.id_token = {}
        self.metadata = {}
        self.method = "form"
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
        self._codes = {}
        self._tokens = {}

    @property
    def environment(self):
        return {
            "TASKBAY_OIDC_ISSUER": self.url,
            "TASKBAY_OIDC_CLIENT_ID": CLIENT_ID,
            "TASKBAY_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }

    def _answer(self, call):
        url = urlsplit(call.path)
        query = dict(parse_qsl(url.query))
        match url.path:
            case "/.well-known/openid-configuration":
                names = ("authorization", "token", "userinfo")
                endpoints = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}
                fields = {"issuer": self.url, "jwks_uri": f"{self.url}/keys", **endpoints}
                call.reply({k: v for k, v in (fields | self.metadata).items() if v is not None})
            case "/keys":
                key = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
                call.reply({"keys": [key | {"kid": "only"}]})
            case "/authorization" if query["client_id"] == CLIENT_ID and "openid" in query["scope"]:
                self._authorize(call, query)
            case "/token":
                self._exchange(call, dict(parse_qsl(call.body.decode())))
            case "/userinfo":
                call.reply(self._tokens[call.headers["Authorization"].removeprefix("Bearer ")])
            case _:
                call.reply({}, 404)

    def _authorize(self, call, query):
        self._codes[code := secrets.token_hex()] = (query, self.claims)
        outcome = {"code": code} if self.claims else {"error": "access_denied"}
        back = f"{query['redirect_uri']}?{urlencode({'state': query['state'], **outcome})}"
        call.write(b"", status=302, headers={"Location": back})

    def _secret(self, call, form):
        if self.method == "form":
            return form.get("client_secret")
        basic = (call.headers.get("Authorization") or "").removeprefix("Basic ")
        secret = base64.b64decode(basic).decode().partition(":")[2]
        return unquote_plus(secret) if self.method == "basic" else secret

    def _exchange(self, call, form):
        if self._secret(call, form) != CLIENT_SECRET:
            return call.reply({"error": "invalid_client"}, 401)
        asked, claims = self._codes.pop(form["code"], ({}, {}))
        proof = hashlib.sha256(form["code_verifier"].encode()).digest()
        if (form["redirect_uri"], base64.urlsafe_b64encode(proof)) != (
            asked.get("redirect_uri"),
            f"{asked.get('code_challenge')}=".encode(),
        ):
            return call.reply({"error": "invalid_grant"}, 400)
        self._tokens[token := secrets.token_hex()] = claims
        now = int(time.time())
        facts = {"iss": self.url, "aud": CLIENT_ID, "sub": claims["sub"], "iat": now}
        facts |= {"exp": now + 300, **self.id_token}
        id_token = jwt.encode(facts, self._key, "RS256", {"kid": "only"})
        call.reply({"access_token": token, "token_type": "Bearer", "id_token": id_token})
