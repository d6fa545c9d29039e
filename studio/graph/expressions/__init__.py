"""Expressions and templates: a side-effect-free subset of Python, and Jinja under the same rules."""
