"""The icons that agents may name, and the Lucide icon that each stands for."""

import re

_SAME = (
    "camera check circle clock download folder info lock mail menu pause phone play rocket search"
    " send settings star upload x"
)
_RENAMED = {
    "accountcircle": "circle-user",
    "add": "plus",
    "alert": "triangle-alert",
    "arrowback": "arrow-left",
    "arrowdownward": "arrow-down",
    "arrowforward": "arrow-right",
    "arrowupward": "arrow-up",
    "attachfile": "paperclip",
    "calendartoday": "calendar",
    "call": "phone-call",
    "close": "x",
    "delete": "trash-2",
    "directionsrun": "footprints",
    "edit": "pencil",
    "error": "circle-alert",
    "event": "calendar-days",
    "fastforward": "fast-forward",
    "favorite": "heart",
    "favoriteoff": "heart-off",
    "help": "circle-question-mark",
    "home": "house",
    "locationon": "map-pin",
    "lockopen": "lock-open",
    "morehoriz": "ellipsis",
    "morevert": "ellipsis-vertical",
    "notifications": "bell",
    "notificationsoff": "bell-off",
    "payment": "credit-card",
    "person": "user",
    "photo": "image",
    "print": "printer",
    "priorityhigh": "circle-alert",
    "refresh": "refresh-cw",
    "rewind": "rewind",
    "share": "share-2",
    "shoppingcart": "shopping-cart",
    "skipnext": "skip-forward",
    "skipprevious": "skip-back",
    "spinner": "loader-circle",
    "starhalf": "star-half",
    "staroff": "star-off",
    "stop": "square",
    "trendingdown": "trending-down",
    "trendingup": "trending-up",
    "visibility": "eye",
    "visibilityoff": "eye-off",
    "volumedown": "volume-1",
    "volumemute": "volume",
    "volumeoff": "volume-x",
    "volumeup": "volume-2",
    "warning": "triangle-alert",
}
ICONS = {name: name for name in _SAME.split()} | _RENAMED


def icon_named(name: object) -> str:
    """`arrowBack` and `arrow_back` are the same. Empty if there is no such icon."""
    return ICONS.get(re.sub("[-_]", "", name).lower(), "") if isinstance(name, str) else ""


def in_words(name: str) -> str:
    """`skipNext` as "Skip next", to label a button that has nothing but that icon."""
    return re.sub(r"[-_]|(?<=[a-z])(?=[A-Z])", " ", name).capitalize()
