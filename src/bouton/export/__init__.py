"""A toolkit for ONNX: build a graph, check it, and write it with a contract for its callers."""
