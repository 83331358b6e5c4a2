"""Release the problem sets and mark submissions: `python -m tools.coursework`."""
