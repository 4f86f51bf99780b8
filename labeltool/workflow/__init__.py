"""What people do, a module a verb. Pages and commands call these functions and show the result."""
