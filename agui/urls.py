from django.urls import path

from agui import views

urlpatterns = [path("agents/<uuid:agent_id>/ag-ui", views.run_agent, name="ag-ui")]
