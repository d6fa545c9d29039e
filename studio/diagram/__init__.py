"""Pictures and text diagrams of a graph, all made offline."""
