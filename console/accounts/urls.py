from django.urls import path

from console.accounts import factor_views, security_views, settings_views, signin_views

urlpatterns = [
    path("login", signin_views.SignIn.as_view(), name="login"),
    path("login/second-factor", factor_views.second_factor, name="second_factor"),
    path("login/confirm", factor_views.confirm, name="confirm_identity"),
    path("logout", signin_views.sign_out, name="logout"),
    path("admin/login/", signin_views.admin_sign_in, name="admin_login"),
    path("admin/logout/", signin_views.sign_out, name="admin_logout"),
    path("admin/password_change/", signin_views.admin_password, name="admin_password"),
    path("setup", signin_views.setup, name="setup"),
    path("settings", settings_views.general, name="settings"),
    path("settings/profile", settings_views.profile, name="profile_settings"),
    path("settings/browser", settings_views.browser, name="browser_settings"),
    path("settings/password", settings_views.password, name="password_settings"),
    path("settings/security", security_views.security, name="security_settings"),
    path("settings/security/app", factor_views.add_app, name="add_authenticator_app"),
    path("settings/security/passkey", factor_views.add_passkey, name="add_passkey"),
    path(
        "settings/security/factors/<int:pk>/remove",
        security_views.remove_factor,
        name="remove_factor",
    ),
    path("settings/security/recovery-codes", security_views.recovery_codes, name="recovery_codes"),
    path(
        "settings/security/sessions/<uuid:pk>/end", security_views.end_session, name="end_session"
    ),
    path(
        "settings/security/sessions/end-others",
        security_views.end_other_sessions,
        name="end_other_sessions",
    ),
    path("settings/security/policy", security_views.policy, name="sign_in_policy"),
    path("settings/tokens", settings_views.api_tokens, name="token_settings"),
    path("settings/tokens/<int:pk>/revoke", settings_views.revoke_token, name="revoke_token"),
]
