"""Decide what to believe: review, the checks, second opinions and the gate."""
