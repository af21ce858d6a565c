"""Code behaves under the scheduler as it does on the interpreter alone."""
