"""Triggers in the editor: their settings, and how each stands."""
