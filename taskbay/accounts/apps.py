import axes.apps
from django.apps import AppConfig
from django.contrib.auth import signals
from django.db.models.signals import pre_save


class AccountsConfig(AppConfig):
    default = True
    name = "taskbay.accounts"
    verbose_name = "People"

    def ready(self) -> None:
        from taskbay.accounts import deactivation, signin

        pre_save.connect(deactivation.on_save, self.get_model("User"))
        signals.user_logged_in.connect(signin.record_sign_in)
        signals.user_logged_out.connect(signin.record_sign_out)
        signals.user_login_failed.connect(signin.record_failure)


class LockoutsConfig(axes.apps.AppConfig):
    """django-axes, under a heading that an admin understands."""

    verbose_name = "Failed sign-ins"
