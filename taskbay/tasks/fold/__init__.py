"""The projection's rules: events in, a task's state and entries out, with no input or output.

What the rules know of earlier events is the task, its `Memory` and the entries that these or
the event name. None of that grows with the task's length.
"""
