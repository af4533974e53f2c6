"""Who gets in, and what a browser is told to allow."""

import ipaddress
from datetime import timedelta
from urllib.parse import urlsplit

from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from taskbay.protocol.origins import names_own_machine, origin_of
from taskbay.settings import environment as env

# Behind a proxy

#: The address at which people and agents reach Taskbay. See [The public URL](#the-public-url).
TASKBAY_PUBLIC_URL = env.text("TASKBAY_PUBLIC_URL").rstrip("/")
try:
    #: The addresses or networks of [your proxies](operations.md#run-behind-a-proxy-with-tls).
    #: Taskbay believes their `X-Forwarded-For` header.
    TASKBAY_TRUSTED_PROXIES = list(map(ipaddress.ip_network, env.items("TASKBAY_TRUSTED_PROXIES")))
except ValueError:
    raise ImproperlyConfigured(
        "TASKBAY_TRUSTED_PROXIES must list addresses or networks, such as 127.0.0.1,10.0.0.0/8."
    ) from None

ALLOWED_HOSTS = ["*"]
if TASKBAY_PUBLIC_URL:
    _origin = origin_of(TASKBAY_PUBLIC_URL)
    if not _origin or any(urlsplit(TASKBAY_PUBLIC_URL)[2:]):
        raise ImproperlyConfigured(
            "TASKBAY_PUBLIC_URL must be an origin, such as https://taskbay.example.com."
        )
    TASKBAY_PUBLIC_URL, _public = _origin, urlsplit(_origin)
    _host = _public.netloc.removesuffix(f":{_public.port}")
    ALLOWED_HOSTS = [_host, "localhost", "127.0.0.1", "[::1]"]
    CSRF_TRUSTED_ORIGINS = [_origin]
    if _public.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT = True
        SECURE_SSL_HOST = _public.netloc
        SECURE_REDIRECT_EXEMPT = ["^healthz$"]
        SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
        SECURE_HSTS_INCLUDE_SUBDOMAINS = True

SILENCED_SYSTEM_CHECKS = [
    "security.W002",  # X-Frame-Options: browsers ignore it in favour of frame-ancestors, below.
    "security.W021",  # The HSTS preload list: joining it is for the owner of the domain to decide.
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF],
        "media-src": [SELF],
        "connect-src": [SELF],
        "frame-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}

#: A bearer token that can read `/metrics` and nothing else.
TASKBAY_METRICS_TOKEN = env.text("TASKBAY_METRICS_TOKEN")

# Signing in with a password

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "inbox"
LOGOUT_REDIRECT_URL = "login"
CSRF_FAILURE_VIEW = "console.accounts.signin_views.csrf_failure"

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "taskbay.accounts.signin.attempted_username"
AXES_LOCKOUT_TEMPLATE = "console/accounts/locked_out.html"
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

# Sessions and the second factor. None of allauth's own pages are routed.

SESSION_ENGINE = "taskbay.accounts.session_store"
MFA_ADAPTER = "taskbay.web.mfa_adapter.Adapter"
MFA_SUPPORTED_TYPES = ["webauthn", "totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Taskbay"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODE_COUNT = 10
MFA_RECOVERY_CODE_DIGITS = 12
ACCOUNT_RATE_LIMITS = {"login_failed": None}  # Wrong codes are counted in the database instead.
ACCOUNT_USER_MODEL_EMAIL_FIELD = None  # Or one of allauth's migrations rewrites every address.

# Single sign-on

#: The URL of [your provider](sso.md), without `/.well-known/openid-configuration`. It must use
#: HTTPS, except on loopback.
TASKBAY_OIDC_ISSUER = env.text("TASKBAY_OIDC_ISSUER").rstrip("/")
#: What the sign-in page calls the provider, after "Continue with".
TASKBAY_OIDC_NAME = env.text("TASKBAY_OIDC_NAME", "single sign-on")
#: The claim that lists a person's groups, in the ID token or the user info.
TASKBAY_OIDC_GROUPS_CLAIM = env.text("TASKBAY_OIDC_GROUPS_CLAIM", "groups")
#: The [role](access.md#choose-a-role) of someone who signs in for the first time.
TASKBAY_OIDC_ROLE = env.choice("TASKBAY_OIDC_ROLE", "operator", "viewer", default="operator")
#: How the client's secret is sent. `auto` tries the methods that the provider offers,
#: `client_secret_post` first. Name one to spare the provider a failed attempt.
TASKBAY_OIDC_AUTH_METHOD = env.choice(
    "TASKBAY_OIDC_AUTH_METHOD", "auto", "client_secret_basic", "client_secret_post", default="auto"
)

_oidc = [f"TASKBAY_OIDC_{each}" for each in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")]
if env.any_set(*_oidc):
    env.require("single sign-on", *_oidc, "TASKBAY_PUBLIC_URL")
    # An ID token is trusted for the connection that it came over.
    if not (
        origin_of(TASKBAY_OIDC_ISSUER).startswith("https:")
        or names_own_machine(TASKBAY_OIDC_ISSUER)
    ):
        raise ImproperlyConfigured("TASKBAY_OIDC_ISSUER must be an https URL.")
    #: The scopes to ask for besides `openid`. Add `groups` if your provider needs that.
    _scopes = env.text("TASKBAY_OIDC_SCOPES", "profile email").replace(",", " ").split()
    SOCIALACCOUNT_ADAPTER = "taskbay.sso.adapter.Adapter"
    SOCIALACCOUNT_UID_MAX_LENGTH = 255
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "APP": {
                "provider_id": "sso",
                #: The id of the client that you registered with the provider.
                "client_id": env.text("TASKBAY_OIDC_CLIENT_ID"),
                #: That client's secret.
                "secret": env.text("TASKBAY_OIDC_CLIENT_SECRET"),
                "settings": {
                    "server_url": TASKBAY_OIDC_ISSUER,
                    "scope": ["openid", *_scopes],
                    "oauth_pkce_enabled": True,
                },
            }
        }
    }
