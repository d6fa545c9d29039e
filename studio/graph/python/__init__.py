"""The Python that a graph refers to: finding it, parsing it and importing it."""
