"""The one rule for passwords that Django's own validators lack."""

from django.contrib.auth.password_validation import MinimumLengthValidator
from django.core.exceptions import ValidationError


class LengthWithoutSpacesValidator(MinimumLengthValidator):
    def validate(self, password: str, user: object = None) -> None:
        if len("".join(password.split())) < self.min_length:
            raise ValidationError(
                f"That password is too short. Use at least {self.min_length} characters besides spaces."
            )
