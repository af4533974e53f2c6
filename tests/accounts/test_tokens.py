import pytest
from django.core.management import CommandError, call_command

from taskbay.accounts.tokens import issue_token, user_for_token


def test_a_token_is_rotated_by_adding_one_and_revoking_the_other(operator):
    old, new = issue_token(operator, "spring"), issue_token(operator, "autumn")
    call_command("token", "revoke", "operator", label="spring")
    assert (user_for_token(old), user_for_token(new)) == (None, operator)
    with pytest.raises(CommandError, match="Labels: 'autumn'"):
        call_command("token", "revoke", "operator", label="spring")
