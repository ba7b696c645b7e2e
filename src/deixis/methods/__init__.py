"""The listener, the speaker and what they share."""
