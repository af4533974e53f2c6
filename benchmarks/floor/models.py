from django.db import models


class Counter(models.Model):
    name = models.TextField(primary_key=True)
    count = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name


class Row(models.Model):
    body = models.TextField()

    def __str__(self) -> str:
        return self.body


class Ticket(models.Model):
    title = models.CharField(max_length=120)
    owner = models.CharField(max_length=120)
    state = models.CharField(max_length=20)
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.title
