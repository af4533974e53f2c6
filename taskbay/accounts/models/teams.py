from django.db import models

from taskbay.accounts.models.users import User


class Team(models.Model):
    name = models.CharField(max_length=150, unique=True)
    members = models.ManyToManyField(User, related_name="teams", blank=True)
    sso_group = models.CharField(
        "single sign-on group",
        max_length=255,
        blank=True,
        help_text="If set, people who use single sign-on join and leave with this group.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
