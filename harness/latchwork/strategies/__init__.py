"""Each way of choosing who runs next."""
