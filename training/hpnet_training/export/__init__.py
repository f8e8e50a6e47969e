"""From torch to ONNX, and from float32 to INT8 and FP16."""
