"""Finding what is wrong with a graph, without running any of its code."""
