"""The one asyncio loop that talks to agents."""
