from taskbay.accounts.identities import Person, admit
from taskbay.audit.models import Record


def test_what_a_provider_changes_of_a_profile_is_recorded(admin):
    def sign_in(**stated):
        person = Person(issuer="https://id.example.com", subject="1", username="member", **stated)
        return admit(person, "operator")

    sign_in(name="Member", email="old@example.com")
    sign_in(name="Member")
    user = sign_in(email="new@example.com")
    user.refresh_from_db()
    assert (user.name, user.email) == ("Member", "new@example.com")
    assert Record.objects.get(action="user.changed").detail == {"fields": ["email"]}
