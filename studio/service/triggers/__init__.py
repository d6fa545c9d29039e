"""Schedules and webhooks at work: following the files that declare them, firing them, and their standing."""
