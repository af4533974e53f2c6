"""Second factors for tests: an authenticator app, and Chromium's virtual authenticator."""

import base64
import re
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP

SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"


def code_of(secret=SECRET, steps=0):
    """What an app shows. A code works once, so ask for the next with `steps=1`."""
    totp = TOTP(base64.b32decode(secret), 6, SHA1(), 30)
    return totp.generate(time.time() + 30 * steps).decode()


def secret_on(page_text):
    return re.search(r'id="totp-key">(\w+)<', page_text)[1]


def give_app(user):
    """In this process's database. Returns the user's recovery codes."""
    from taskbay.internals import mfa

    mfa.add_totp(user, SECRET, "")
    return mfa.recovery_codes(user)


def require(level):
    from taskbay.accounts.models import SignInPolicy

    SignInPolicy.objects.update_or_create(pk=1, defaults={"second_factor": level})


def passkey_url(server):
    """The server by name, since passkeys never work at an IP address."""
    return f"http://localhost:{server.port}"


def add_virtual_authenticator(page):
    """Give the page a device that makes and uses passkeys without asking anyone.

    Returns a function that lists the credentials on it.
    """
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    options = {
        "protocol": "ctap2",
        "transport": "internal",
        "hasResidentKey": True,
        "hasUserVerification": True,
        "isUserVerified": True,
    }
    device = devtools.send("WebAuthn.addVirtualAuthenticator", {"options": options})
    return lambda: devtools.send("WebAuthn.getCredentials", device)["credentials"]


def enrol_passkey(page):
    """From a page that offers "Add a passkey", past the recovery codes, which it returns."""
    page.get_by_role("link", name="Add a passkey").click()
    page.get_by_role("button", name="Create passkey").click()
    codes = page.locator("#recovery-codes").inner_text().split()
    page.get_by_role("link", name="Continue").click()
    return codes
