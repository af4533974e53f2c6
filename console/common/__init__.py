"""What every feature shares: guards, sockets, pagination and badges."""
