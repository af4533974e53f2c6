from datetime import date, datetime, time, timedelta

import pytest

from artifacts.readers.cell_formats import as_shown

MOMENT = datetime(2026, 3, 4, 15, 6, 7)  # noqa: DTZ001
ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (40.0, "General", "40"),
        (0.1 + 0.2, "General", "0.3"),
        (1234567890123456.0, "", "1234567890123456"),
        (-1.5, "", "-1.5"),
        (True, "General", "TRUE"),
        ("007", "@", "007"),
        (7.0, "00000", "00007"),
        (2.5, "0", "3"),
        (1.005, "0.00", "1.01"),
        (1234.5, "#,##0.00", "1,234.50"),
        (-1234.5, "$#,##0.00", "-$1,234.50"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (0.125, "0.0%", "12.5%"),
        (12.0, '0" kg"', "12 kg"),
        (12.0, '0"%"', "12%"),
        (5.0, ACCOUNTING, "$5.00"),
        (-5.0, ACCOUNTING, "$(5.00)"),
        (-5.0, "0.0;[Red]0.0", "-5.0"),
        (-5.0, "0.0;-0.0", "-5.0"),
        (-0.05, "▲0.0%;▼0.0%", "▼5.0%"),
        (-0.001, "0.00", "0.00"),
        (0.75, "# ?/?", "0.75"),
        (12345.0, "0.00E+00", "12345"),
        (1500000.0, '0.0,,"M"', "1500000"),
        (150.0, '[>100]"many";0', "150"),
        (1e300, "General", "1e+300"),
        (date(2026, 3, 4), "", "2026-03-04"),
        (date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
        (date(2026, 3, 4), "DD.MM.YYYY", "04.03.2026"),
        (date(2026, 3, 4), "[$-409]dddd, mmmm d, yyyy;@", "Wednesday, March 4, 2026"),
        (date(2026, 3, 4), 'yyyy"年"m"月"d"日"', "2026年3月4日"),
        (MOMENT, "yyyy-mm-dd h:mm:ss", "2026-03-04 15:06:07"),
        (MOMENT, "d/m/yy h:mm AM/PM", "4/3/26 3:06 PM"),
        (time(9, 5), "hh:mm", "09:05"),
        (timedelta(hours=26, minutes=3), "[h]:mm:ss", "26:03:00"),
    ],
)
def test_a_value_is_shown_in_its_format_or_else_plainly(value, number_format, shown):
    assert as_shown(value, number_format) == shown
