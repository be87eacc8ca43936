"""The compiled arithmetic of convolution and pooling. Only networks that have them compile it."""
