"""Choosing an agent's model: what there is to choose from, and what changes along with the model."""
