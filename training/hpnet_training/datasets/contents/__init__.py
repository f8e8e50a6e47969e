"""What opening each image shows."""
