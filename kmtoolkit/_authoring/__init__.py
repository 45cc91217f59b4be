"""For those who write a process: `model`, the checks behind `check_process`, and `new-plugin`."""
