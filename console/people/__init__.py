"""People and teams as admins look after them, and the links that let a person in."""
