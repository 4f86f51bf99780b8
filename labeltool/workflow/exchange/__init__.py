"""Photos, labels and models on their way in and out, and backups."""
