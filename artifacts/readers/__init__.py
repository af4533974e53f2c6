"""What runs in the limited child process. Nothing here imports Django or knows a setting."""
