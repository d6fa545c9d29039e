"""Delivering the notifications that the store's outbox holds."""
