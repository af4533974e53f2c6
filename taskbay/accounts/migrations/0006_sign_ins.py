import uuid
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations, models


def adopt_sessions(apps: Any, schema_editor: Any) -> None:
    """Active people stay signed in. The others lose what reactivation would have given back."""
    sign_in, users = apps.get_model("accounts", "SignIn"), apps.get_model("accounts", "User")
    active = {str(pk) for pk in users.objects.filter(is_active=True).values_list("pk", flat=True)}
    sessions = apps.get_model("sessions", "Session").objects
    unexpired = sessions.filter(expire_date__gt=django.utils.timezone.now())
    owners = {
        key: SessionStore().decode(data).get("_auth_user_id")
        for key, data in unexpired.values_list("pk", "session_data").iterator()
    }
    sign_in.objects.bulk_create(
        (sign_in(session_id=key, user_id=user) for key, user in owners.items() if user in active),
        batch_size=500,
    )
    apps.get_model("accounts", "ApiToken").objects.filter(user__is_active=False).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_people"),
        ("sessions", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SignInPolicy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "second_factor",
                    models.CharField(
                        choices=[("off", "Nobody"), ("admins", "Admins"), ("everyone", "Everyone")],
                        default="off",
                        max_length=10,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="WrongCodes",
            fields=[
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("count", models.PositiveIntegerField(default=0)),
                ("last_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "verbose_name": "wrong codes",
                "verbose_name_plural": "wrong codes",
            },
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("user_agent", models.TextField(blank=True)),
                ("address", models.TextField(blank=True)),
                ("gave_factor", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(null=True)),
                ("seen_at", models.DateTimeField(null=True)),
                ("proved_at", models.DateTimeField(null=True)),
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_in",
                        to="sessions.session",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_ins",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "session",
            },
        ),
        migrations.RunPython(adopt_sessions, migrations.RunPython.noop),
    ]
