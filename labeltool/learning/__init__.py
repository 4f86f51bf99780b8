"""Networks, training, explanations and ONNX export. Only the worker imports this package."""
