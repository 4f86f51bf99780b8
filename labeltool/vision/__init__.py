"""From the bytes of a photo to what a model sees, and back. Arrays in, arrays out."""
