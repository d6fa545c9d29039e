"""Threads on many machines. Temporal queues them and notices dead workers; the store is their only record."""
