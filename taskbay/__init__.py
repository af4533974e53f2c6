"""A self-hosted team console for A2A agents."""
