"""The programs that are measured. They import neither Latchwork nor a peer."""
