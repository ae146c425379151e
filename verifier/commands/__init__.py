"""The functions behind the commands: from paths and options to typed results."""
