"""Read images, bring them to one shape, and augment them."""
