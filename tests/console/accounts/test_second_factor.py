import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from django.core.cache import cache
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.utils import timezone

from taskbay.accounts.models import SignIn, User, WrongCodes, has_factor
from taskbay.accounts.tokens import issue_token
from taskbay.agents.encryption import reencrypt
from taskbay.audit.models import Record
from tests.api.wire import Caller
from tests.support.factors import SECRET, code_of, give_app, require, secret_on
from tests.support.server import PASSWORD

GIVE, CONFIRM, SECURITY = "/login/second-factor", "/login/confirm", "/settings/security"
APP, PASSKEY, CODES = (f"{SECURITY}/{each}" for each in ("app", "passkey", "recovery-codes"))


def with_password(user, **fields):
    client = Client()
    client.arrival = client.post(
        "/login", {"username": user.username, "password": PASSWORD} | fields
    )
    return client


def with_code(user, code=None):
    client = with_password(user)
    client.arrival = client.post(GIVE, {"code": code or code_of()})
    return client


def is_in(client):
    return client.get("/api/me").status_code == 200


def actions():
    return list(Record.objects.order_by("pk").values_list("action", flat=True))


def let_time_pass():
    SignIn.objects.update(proved_at=timezone.now() - timedelta(minutes=11))


def add_app(client, path=APP):
    secret = secret_on(client.get(path).text)
    return secret, client.post(path, {"code": code_of(secret)}, follow=True)


def remove(client, user):
    factor = Authenticator.objects.get(user=user, type="totp")
    return client.post(f"{SECURITY}/factors/{factor.pk}/remove", follow=True)


# Giving it


def test_nobody_has_signed_in_until_they_give_their_code(operator):
    give_app(operator)
    client = with_password(operator, next="/tasks?state=working")
    step, earlier = client.arrival["Location"], client.cookies["sessionid"].value
    assert step.startswith(GIVE)
    assert (is_in(client), actions()) == (False, ["user.second_factor_asked"])

    assert client.post(step, {"code": code_of()})["Location"] == "/tasks?state=working"
    assert is_in(client)
    assert Record.objects.get(action="user.signed_in").detail["factor"] == "totp"
    client.cookies["sessionid"] = earlier
    assert not is_in(client)


def test_the_second_step_leads_to_no_other_site(operator):
    give_app(operator)
    done = with_password(operator).post(f"{GIVE}?next=//elsewhere.test/", {"code": code_of()})
    assert done["Location"] == "/inbox"


def test_signing_in_again_or_as_someone_else_owes_it_again(operator, admin):
    give_app(operator), give_app(admin)
    client = with_code(operator)
    for user in operator, admin:
        client.post("/login", {"username": user.username, "password": PASSWORD})
        assert not is_in(client)


def test_a_new_password_ends_a_session_that_waits_for_its_code(operator):
    give_app(operator)
    client = with_password(operator)
    operator.set_password("another good one")
    operator.save()
    client.post(GIVE, {"code": code_of()})
    assert "user.signed_in" not in actions()


@pytest.mark.parametrize("kind", ["totp", "recovery"])
def test_a_code_works_once_when_requests_race(transactional_db, operator, kind):
    codes = give_app(operator)
    code = code_of() if kind == "totp" else codes[0]
    clients = [with_password(operator) for _ in range(4)]

    def give(client):
        client.post(GIVE, {"code": code})
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(give, clients))
    assert sum(map(is_in, clients)) == 1
    assert WrongCodes.objects.get().count == 3


def test_wrong_codes_pause_the_account_for_longer_each_time(operator):
    give_app(operator)
    for _ in range(5):
        assert "not right" in with_code(operator, "1").arrival.text
    cache.clear()
    assert "Try again in a minute" in with_code(operator).arrival.text
    assert actions().count("user.second_factor_failed") == 5

    WrongCodes.objects.update(last_at=timezone.now() - timedelta(seconds=61))
    with_code(operator, "1")
    assert "Try again in 2 minutes" in with_code(operator).arrival.text
    WrongCodes.objects.update(count=10_000, last_at=timezone.now() - timedelta(minutes=61))
    assert is_in(with_code(operator))
    assert not WrongCodes.objects.exists()


JUNK = {"id": "AA", "rawId": "AA", "type": "public-key"}
PARTS = ["clientDataJSON", "attestationObject", "authenticatorData", "signature"]


@pytest.mark.parametrize(
    "credential",
    ["", "no", "1", "[]", "{}", '"\\u0000"', "[" * 20_000, "0" * 40_000]
    + [json.dumps(JUNK | {"response": dict.fromkeys(PARTS, it)}) for it in ("", "e30", 1, None)],
    ids=lambda text: text[-12:],
)
def test_what_is_no_passkey_is_refused_plainly(operator, admin, credential):
    give_app(operator)
    for client, path in (with_password(operator), GIVE), (with_password(admin), PASSKEY):
        assert client.post(path, {"options": 1}).json()["publicKey"]["challenge"]
        assert client.post(path, {"credential": credential}).status_code == 200
    assert not Authenticator.objects.filter(type="webauthn").exists()
    assert actions().count("user.second_factor_failed") == 1


# Adding and removing


def test_the_first_factor_brings_recovery_codes_and_ends_other_sessions(operator):
    client, other = with_password(operator), with_password(operator)
    assert secret_on(client.get(APP).text) == secret_on(client.get(APP).text)
    assert "not right" in client.post(APP, {"code": "1"}).text
    secret, shown = add_app(client)
    codes = re.findall(r"\b\d{12}\b", re.search(r'"recovery-codes">([^<]+)', shown.text)[1])
    assert (len(codes), is_in(client), is_in(other)) == (10, True, False)
    assert "user.second_factor_added" in actions()
    assert secret not in str([*Authenticator.objects.values(), dict(client.session)])
    assert list(User.objects.filter(has_factor())) == [operator]

    assert is_in(with_code(operator, codes[0]))
    assert "9 left" in client.get(SECURITY).text
    client.post(CODES)
    assert not is_in(with_code(operator, codes[1]))


def test_the_code_that_added_an_app_is_used_up(operator):
    client = with_password(operator)
    code = code_of(secret_on(client.get(APP).text))
    assert client.post(APP, {"code": code}).status_code == 302
    assert not is_in(with_code(operator, code))


def test_a_pending_secret_does_not_pass_to_the_browsers_next_person(operator, admin):
    require("everyone")
    client = with_password(operator)
    seen = secret_on(client.get(APP).text)
    client.post("/login", {"username": "admin", "password": PASSWORD})
    assert secret_on(client.get(APP).text) != seen


def test_an_old_session_gives_its_password_before_it_adds_a_factor(operator):
    client = with_password(operator)
    secret = secret_on(client.get(APP).text)
    let_time_pass()
    for path in APP, PASSKEY:
        assert client.post(path, {"code": code_of(secret)})["Location"].startswith(CONFIRM)
    step = client.get(APP)["Location"]
    assert "not your password" in client.post(step, {"password": "wrong"}).text
    assert client.post(step, {"password": PASSWORD})["Location"] == APP
    assert client.get(APP).status_code == 200


def test_an_old_session_gives_its_factor_before_it_removes_one_or_sees_codes(operator):
    codes = give_app(operator)
    client, other = with_code(operator), with_code(operator, codes[0])
    let_time_pass()
    client.post(CONFIRM, {"password": PASSWORD})
    assert codes[1] not in client.get(CODES, follow=True).text
    assert "Confirm that it is you" in remove(client, operator).text

    client.post(CONFIRM, {"code": codes[1]})
    assert codes[2] in client.get(CODES).text
    remove(client, operator)
    assert (Authenticator.objects.count(), is_in(client), is_in(other)) == (0, True, False)
    assert {"user.recovery_codes_viewed", "user.second_factor_removed"} <= set(actions())


def test_nobody_removes_anothers_factor(operator, admin):
    give_app(operator)
    remove(with_password(admin), operator)
    assert Authenticator.objects.count() == 2


def test_a_password_alone_adds_no_factor_beside_the_one_it_owes(operator):
    give_app(operator)
    client = with_password(operator)
    assert client.post(PASSKEY, {"options": 1})["Location"].startswith(GIVE)


@pytest.mark.parametrize(
    ("public_url", "host", "party"),
    [
        ("", "localhost:8000", "localhost"),
        ("https://taskbay.example.com:8443", "127.0.0.1:8000", "taskbay.example.com"),
        ("", "127.0.0.1:8000", None),
        ("https://[::1]", "localhost", None),
        ("http://taskbay.example.com", "localhost", None),
    ],
)
def test_passkeys_are_for_the_public_name_or_the_page_says_why_not(
    operator, settings, public_url, host, party
):
    client = with_password(operator)
    settings.TASKBAY_PUBLIC_URL = public_url
    page = client.get(SECURITY, headers={"Host": host}).text
    assert ("Passkeys do not work" in page, APP in page) == (not party, True)
    if party:
        options = client.post(PASSKEY, {"options": 1}, headers={"Host": host}).json()
        assert options["publicKey"]["rp"]["id"] == party


# Requiring it


def test_an_admin_needs_a_factor_to_require_one(admin, operator):
    client = with_password(admin)
    assert (
        "of your own first" in client.post(f"{SECURITY}/policy", {"second_factor": "admins"}).text
    )
    Caller(admin)("PUT /sign-in-policy", {"secondFactor": "admins"}, status=409)
    add_app(client)
    client.post(f"{SECURITY}/policy", {"second_factor": "admins"})
    assert Caller(admin)("GET /sign-in-policy") == {"secondFactor": "admins"}
    assert Record.objects.get(action="second_factor.required").detail["of"] == "admins"
    assert is_in(client)

    other = with_password(operator)
    assert is_in(other)
    User.objects.update(role="admin")
    assert not is_in(other)


def test_an_open_session_must_add_one_once_it_is_required_and_a_token_need_not(operator):
    client, bearer = with_password(operator), {"Authorization": f"Bearer {issue_token(operator)}"}
    require("everyone")
    assert client.get("/api/me", headers=bearer).status_code == 200
    choice = client.get("/tasks", follow=True).text
    _, shown = add_app(client, re.search(f'href="({APP}[^"]+)', choice)[1])
    assert 'href="/tasks">Continue' in shown.text
    assert "Add another before" in remove(client, operator).text
    assert is_in(client)


@pytest.mark.parametrize("way", ["api", "console", "command"])
def test_a_reset_removes_the_factors_and_ends_the_sessions(operator, admin, way):
    give_app(operator)
    client = with_code(operator)
    if way == "api":
        Caller(admin)(f"DELETE /users/{operator.pk}/second-factors", status=204)
    elif way == "console":
        with_password(admin).post(f"/people/{operator.pk}/reset-factors")
    else:
        call_command("user", "reset-second-factor", "OPERATOR", stdout=StringIO())
    assert (is_in(client), is_in(with_password(operator))) == (False, True)
    assert "user.second_factors_reset" in actions()


def test_an_admin_does_not_reset_their_own_nor_the_command_nobodys(admin):
    Caller(admin)(f"DELETE /users/{admin.pk}/second-factors", status=403)
    with pytest.raises(CommandError, match="no user"):
        call_command("user", "reset-second-factor", "nobody")


# Their secrets


def test_secrets_survive_a_new_key_and_a_lost_one_is_explained(operator, settings):
    codes, old = give_app(operator), settings.SECRET_KEY
    assert SECRET not in str(list(Authenticator.objects.values()))
    settings.SECRET_KEY = "new"
    assert "Ask an admin to reset" in with_code(operator).arrival.text
    settings.SECRET_KEY_FALLBACKS = [old]
    assert reencrypt() == 2
    settings.SECRET_KEY_FALLBACKS = []
    assert is_in(with_code(operator))
    assert is_in(with_code(operator, codes[0]))


def test_allauth_has_no_page_of_its_own(admin_client):
    paths = ["/admin/mfa/authenticator/", "/admin/account/emailaddress/", "/accounts/signup/"]
    assert {admin_client.get(path).status_code for path in paths} == {404}
