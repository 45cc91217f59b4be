"""Tools for the authors of plugins: the checks behind `check_process`, and `new-plugin`."""
