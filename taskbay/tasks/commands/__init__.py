"""The way out: what people send is checked, stored as a command, and handed to its agent."""
