"""The way from a stand-in to a real model: the dialog, its fields, and the notices that offer it."""
