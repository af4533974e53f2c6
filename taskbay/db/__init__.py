"""What Taskbay needs of its databases beyond what Django brings."""
