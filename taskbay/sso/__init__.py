"""Single sign-on. The app, and django-allauth with it, is installed only when configured.

allauth speaks OpenID Connect. Who someone is in Taskbay is for `taskbay.accounts` to say, so none
of allauth's pages are routed and its tables stay empty.
"""
