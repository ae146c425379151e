"""The processes in which a check runs, and its limits on time and memory."""
