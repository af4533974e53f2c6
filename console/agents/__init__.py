"""The catalogue of agents, and what an admin does to one."""
