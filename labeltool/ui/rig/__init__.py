"""The sections of the Rig page."""
