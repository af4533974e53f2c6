"""What the console's and Django admin's forms for an agent's credentials share."""

from django import forms

_CHANGED = (
    "The credentials were changed after you opened the page. Check them, and enter the secret"
    " again to replace them."
)


class SecretForm(forms.BaseForm):
    """A `secret` is for the credentials that the person saw, so it is never merged with others.

    A token could otherwise become the client secret for a token URL that they have not seen.
    List this before `KeepsUntouched`.
    """

    secret_goes_with: tuple[str, ...]

    def full_clean(self) -> None:
        posted = self.data
        super().full_clean()
        is_merged = any(
            (posted.get(name) or "") != (self.data.get(name) or "")
            for name in self.secret_goes_with
        )
        if is_merged and posted.get("secret"):
            self.add_error("secret", _CHANGED)
