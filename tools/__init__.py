"""What builds and checks the book. Not part of the stabkit package."""
