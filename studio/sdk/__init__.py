"""The Python interface: building graphs and running them."""
