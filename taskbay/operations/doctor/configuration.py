"""Checks of the settings, and of the key that secrets are stored under."""

from collections.abc import Iterator

from django.conf import settings

from taskbay.agents.encryption import can_decrypt, stored_secrets
from taskbay.datadir import configured_directory, key_file, key_in
from taskbay.operations.doctor.findings import Finding, note, ok, problem
from taskbay.operations.doctor.startup import NO_KEY


def check_settings() -> Iterator[Finding]:
    profile = "embedded" if settings.TASKBAY_EMBEDDED else "cluster"
    yield ok(f"The {profile} profile, with the data directory {configured_directory()}.")
    if settings.DEBUG:
        yield (problem if settings.TASKBAY_PUBLIC_URL else note)(
            "DEBUG is on, so an error shows the settings to whoever meets it.",
            "Unset DEBUG on any server that others can reach.",
        )


def check_key() -> Iterator[Finding]:
    directory = settings.TASKBAY_DATA_DIR
    if settings.SECRET_KEY == NO_KEY:
        yield problem(
            f"SECRET_KEY is not set, and {key_file(directory)} is missing or empty.",
            "Set SECRET_KEY as the server has it, or put that file back. A server that starts"
            " without either makes a new key, which reads no stored secret.",
        )
        return
    readable = 0
    for stored in stored_secrets():
        if can_decrypt(stored.secret):
            readable += 1
        else:
            yield problem(
                f"It does not decrypt the secret of the {stored.holder}.",
                "Set SECRET_KEY to the key that it was stored under, or add that key to"
                " SECRET_KEY_FALLBACKS and run `taskbay rekey`. If the key is lost, enter the"
                " secret again.",
            )
    yield ok(f"Stored secrets that it decrypts: {readable:,}.")
    if settings.TASKBAY_EMBEDDED and key_in(directory) not in (None, settings.SECRET_KEY):
        yield note(
            f"SECRET_KEY differs from the key in {key_file(directory)}.",
            "Write it to that file, or never start Taskbay without the variable.",
        )
