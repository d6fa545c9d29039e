"""Threads: reading, answering, editing and forking them, and driving one."""
