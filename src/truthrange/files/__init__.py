"""Reading and writing the file formats that every task shares."""
