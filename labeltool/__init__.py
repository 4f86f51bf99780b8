"""Teach an inspection rig: capture, label, retrain, review, push."""
