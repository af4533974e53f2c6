"""Single sign-on. The app, with allauth's `socialaccount`, is installed only when configured.

allauth speaks OpenID Connect. Who someone is in Taskbay is for `taskbay.accounts` to say, so none
of allauth's pages are routed and that app's tables stay empty.
"""
