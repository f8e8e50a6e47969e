"""The networks that turn images into features, in torch and as ONNX graphs."""
