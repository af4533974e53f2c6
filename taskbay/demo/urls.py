from django.urls import include, path

from taskbay.demo.signin import sign_in

urlpatterns = [
    path("demo/sign-in", sign_in, name="demo_sign_in"),
    path("", include("taskbay.urls")),
]
