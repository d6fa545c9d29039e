"""The debugger: running a graph in the editor, and looking into any run."""
