"""Forms made from the graph model's classes: an input for each type and role, bound to a graph."""
