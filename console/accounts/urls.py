from django.urls import path

from console.accounts import settings_views, signin_views

urlpatterns = [
    path("login", signin_views.SignIn.as_view(), name="login"),
    path("logout", signin_views.sign_out, name="logout"),
    path("admin/login/", signin_views.admin_sign_in, name="admin_login"),
    path("admin/logout/", signin_views.sign_out, name="admin_logout"),
    path("admin/password_change/", signin_views.admin_password, name="admin_password"),
    path("setup", signin_views.setup, name="setup"),
    path("settings", settings_views.general, name="settings"),
    path("settings/profile", settings_views.profile, name="profile_settings"),
    path("settings/browser", settings_views.browser, name="browser_settings"),
    path("settings/password", settings_views.password, name="password_settings"),
    path("settings/tokens", settings_views.api_tokens, name="token_settings"),
    path("settings/tokens/<int:pk>/revoke", settings_views.revoke_token, name="revoke_token"),
]
