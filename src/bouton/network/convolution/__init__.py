"""Convolution and pooling: the layers that turn images into a dense layer's inputs."""
