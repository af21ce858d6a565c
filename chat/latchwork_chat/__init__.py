"""Chat sessions and the streaming client."""
