"""A lab's day: scanning, capturing, lots and controls, and its records."""
