"""Text at the edges of the program: reading and writing files, and wording figures."""
