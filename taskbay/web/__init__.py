"""What the REST API, AG-UI and the console share of HTTP."""
