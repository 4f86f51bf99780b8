"""The process that owns the camera and runs the pushed model, and the client that speaks to it."""
