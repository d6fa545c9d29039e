"""A thread as people read it afterwards: its steps, its visits, and how it differs from another."""
