"""Reading and writing files, and telling inputs from responses."""
