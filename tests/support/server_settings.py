"""The product's settings, but a new password is cheap to check: nearly every test signs in."""

from django.conf import global_settings

from taskbay.settings import *  # noqa: F403

PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    *global_settings.PASSWORD_HASHERS,
]
