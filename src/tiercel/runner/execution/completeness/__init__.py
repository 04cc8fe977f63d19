"""Whether a layer's runner ran all the tests that the layer means, and nothing else went wrong."""
