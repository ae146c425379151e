"""Tables of data: CSV files and images."""
