"""Bytes to graph: the flatbuffer walk, TFLite, Circle and the bundles that hold them."""
