"""Sends what is known of a commit to a forge or a chat. Each channel is off until asked for."""
