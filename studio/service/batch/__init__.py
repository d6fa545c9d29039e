"""Running a graph once for each row of a file. Each row is a thread of its own, named `NAME/KEY`."""
