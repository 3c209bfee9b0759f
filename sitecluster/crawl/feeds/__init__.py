"""Keeping the user's feeds whole through pauses, kills and full disks."""
