"""What Taskbay says of a conversation, on its pages, in its exports and in the API alike."""
