"""A QR code as data for a template's SVG, since the CSP lets no image be inlined."""

from typing import NamedTuple


class QrCode(NamedTuple):
    size: int
    path: str


def qr_code(text: str) -> QrCode:
    import qrcode  # Few processes ever draw one.

    code = qrcode.QRCode()
    code.add_data(text)
    rows = code.get_matrix()
    dark = ((x, y) for y, row in enumerate(rows) for x, is_dark in enumerate(row) if is_dark)
    return QrCode(len(rows), "".join(f"M{x} {y}h1v1h-1z" for x, y in dark))
