"""Talking to a graph: a message goes in, and only the graph's reply comes out."""
