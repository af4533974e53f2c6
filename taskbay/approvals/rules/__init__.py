"""An agent's rules: standing decisions on its requests, and who else must agree to them."""
