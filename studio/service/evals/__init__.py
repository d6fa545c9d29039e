"""Evals: running a graph's cases as a batch, scoring them, and comparing two such experiments."""
