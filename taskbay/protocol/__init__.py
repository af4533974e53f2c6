"""What agents say and how they are reached, without Django. The shared values have A2A's shape."""
