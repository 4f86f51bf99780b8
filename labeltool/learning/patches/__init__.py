"""The patch model, for parts: a frozen backbone, and a small head that a retrain fits."""
