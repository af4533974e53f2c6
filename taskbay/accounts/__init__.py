"""Users, roles, teams, API tokens and rate limits."""
