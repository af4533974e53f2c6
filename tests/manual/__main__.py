import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from tests.manual import reference  # noqa: E402

for slug in reference.PAGES:
    reference.path_of(slug).write_text(reference.up_to_date(slug))
