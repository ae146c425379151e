"""Reads ONNX models as networks."""
