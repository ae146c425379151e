"""The checker of certificates. It uses no engine, and takes no fact on trust."""
