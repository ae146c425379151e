"""The shortest program that we can find for a network on bits, or for another program."""
