"""Typed state: values are stored as JSON, and Python code gets them in the types of the state's class."""
